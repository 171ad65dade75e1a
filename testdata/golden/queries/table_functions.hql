-- LATERAL VIEW, table functions in the select list, TRANSFORM and TABLESAMPLE.
source testdata/staff.hql;

select name, pos, letter from staff lateral view posexplode(split(name, 'n')) l as pos, letter
where id <= 2 order by name, pos;
select city, l.col from teams lateral view outer explode(if(team = 10, array(1, 2), null)) l order by city, col;
select a, b from (select 2 n) t lateral view explode(array(1, n)) x as a lateral view explode(array(a, a * 10)) y as b
order by a, b;
select explode(map('low', min(pay), 'high', max(pay))) as (bound, pay) from staff order by pay;

select transform (name, pay) using 'tr a-z A-Z' as (name string, pay int) from staff order by pay desc, name limit 2;
select key, length(value) from (select transform (id, name, team) using 'cat' from staff where id = 1) t;
select id from (select id from staff distribute by 0 sort by id desc) t limit 2;

select id from staff tablesample (bucket 2 out of 2 on id) order by id;
-- varies
select count(*) from staff tablesample (2 rows);
