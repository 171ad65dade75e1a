-- ROLLUP, CUBE and GROUPING SETS.
source testdata/staff.hql;

-- GROUPING__ID tells a NULL in the data from a key that the set leaves out.
select team, pay, grouping__id, count(*), sum(pay) from staff group by team, pay with rollup order by 3, 1, 2;
select grouping(team), grouping(pay, team), team, pay, count(distinct name) from staff where team = 10
group by cube (team, pay) order by 2, 3, 4;
select team, pay > 150, count(*) from staff group by team, pay > 150 grouping sets (team, pay > 150)
having count(*) > 1 order by grouping__id, 1, 2;
select team, sum(pay), rank() over (partition by grouping(team) order by sum(pay) desc) from staff
group by rollup (team) order by grouping(team), team;

-- The grand total has a row even when there is nothing to add up.
select team, count(*), count(1), sum(pay), collect_list(name) from staff where id > 9 group by rollup (team);
select team, count(*) from staff where id > 9 group by team grouping sets (team);
