-- A constant DECIMAL is printed without its last zeros, unless it comes from a table or a job.
select cast(1.5 as decimal(5, 3)), round(2.50, 4);
create table prices as select cast(1.5 as decimal(5, 3)) price;
select price, cast(2 as decimal(5, 3)) from prices;
select max(price), cast(2 as decimal(5, 3)) from prices;

select map_keys(if(price > 2, map('a', 1), null)) from prices;
select 'hive' like any ('h%', null);

-- Neither extreme prefers a NULL field.
select min(struct(x)), max(struct(x)) from (select explode(array(2, null, 1)) x) t;
