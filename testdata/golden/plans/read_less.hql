-- Aggregates and top rows that need less than all the values.
create table facts (small smallint, id int, price decimal(7,2), name string) partitioned by (part int) stored as orc;
set hive.exec.dynamic.partition.mode=nonstrict;
insert into facts partition (part)
select if(n % 10 = 0, null, n % 3000 - 1000), n, (n * 37 % 5000) / 100, concat('name ', n % 700), n % 2
from (select posexplode(split(space(59999), ' ')) as (n, blank)) t;
create table flat stored as parquet as select * from facts;

-- The ends of a column come from the footers, for a table or for whole partitions.
explain select min(id), max(price), count(*) from flat;
select min(id), max(id), min(price), max(price), min(small), count(small), max(name), count(*) from flat;
select part, min(id), max(id), min(small), max(price) from facts group by part order by part;
select min(id), max(id) from facts where part = 1;
-- They do not if a filter, a key or another aggregate looks at the rows.
select min(id), max(id) from flat where small = 7;
select min(id), sum(id), max(price) from facts;
select small < 0, min(id), max(id) from flat group by small < 0 order by 1;

-- A key that follows from an earlier one is computed for each group.
explain select small, small - 1, 7, count(*) from flat group by small, small - 1, 7;
select small, small - 1, 7, count(*) from flat where small is null or small < -997 group by small, small - 1, 7 order by 1;
select 7, count(*) from flat where id < 0 group by 7 + 0;

-- Sums that differ in a constant share one pass, unless adding it could overflow.
explain select sum(small + 1), sum(small - 2), sum(id + 1), sum(id + 2) from flat;
select sum(small), sum(small + 1), sum(small - 2), sum(id + 2147483647), sum(id + 2147483646) from flat;
select sum(small + 1), sum(small + 2) from flat where small is null;

-- The tasks that make the groups keep only their top ones.
explain select name, count(*) n from flat group by name order by n desc, name limit 3;
select name, count(*) n from flat group by name order by n desc, name limit 3;

-- The last of a task's top rows filters its scan. Ties, NULLs and the ends of a type's range still count.
select small, id from facts order by small desc, id desc limit 3;
select small, id from flat order by small, id desc limit 3;
select small from flat order by small nulls last limit 2;
select price, name, id from flat order by price desc, name, id limit 2;
select name, id from facts order by name desc, id limit 2;
select if(id % 2 = 0, 9223372036854775807, id) n from flat order by n desc limit 2;
