-- What a name means in each clause, and what result columns are called.
source testdata/staff.hql;

set hive.cli.print.header=true;
select *, pay * 2, s.name, upper(name) as loud from staff s where id = 1;
select default.staff.name, STAFF.`Pay` from default.staff where id = 2;
select `_c1` from (select team, count(*) from staff where team = 10 group by team) t;
select p.who.name, who.pay from (select named_struct('name', name, 'pay', pay) who from staff where id = 3) p;
select t.id from (select id, * from staff) t where id = 4;
set hive.resultset.use.unique.column.names=false;
select * from teams where team = 30;
set hive.cli.print.header=false;

-- In ORDER BY an alias wins over a column. Positions, unselected columns and aggregates work too.
select name, -id as id from staff order by id;
select name from staff order by pay desc nulls first, 1 desc;
select team from staff group by team order by sum(pay), team;
select distinct team from staff order by -team;

-- In HAVING an alias wins unless the name, or the expression around it, is a key.
select team, sum(pay) as pay from staff group by team having pay > 150 order by team;
select team + 1 as team from staff group by team + 1 having team + 1 = 21;
select S.TEAM div 10, count(*) from staff s group by team div 10 order by 1;
select name || team || '!' from staff where id = 1 group by name || team;
set hive.groupby.position.alias=true;
select pay > 150, count(*) from staff group by 1 order by 1;

-- Patterns and virtual columns.
set hive.support.quoted.identifiers=none;
select `(pay|team)?+.+` from staff where id = 1;
select s.`.*a.*` from staff s where id = 1;
select name, block__offset__inside__file, input__file__name like '%/staff/%' from staff where id <= 2 order by name;

select 1, 1Y, 3000000000, 01.50, 1e2, 1.5BD, 'a' 'b', date '2013-10-11' + interval '1' day, null;
select id from staff order by id limit 1, 2;
