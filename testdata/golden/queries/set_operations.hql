-- UNION, INTERSECT, EXCEPT and VALUES.
source testdata/staff.hql;

select team from staff union select team from teams order by team;
select pay from staff where id = 1 union all select 0.5 union all select null order by pay;
(select name from staff order by id limit 1) union all (select city from teams order by city limit 1) order by name;

-- NULLs count as equal here, and ALL counts copies.
select team from staff intersect select team from staff where id <> 3 intersect select nullif(team, 10) from teams order by 1;
select team from staff intersect all select team from staff where id <> 3 order by 1;
select team from staff except select team from teams;
select team from staff except all select team from teams except all select 10 order by 1;

select * from table(values (1, 'a'), (2.5, null)) as t (n, letter) order by n;
