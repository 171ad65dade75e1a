-- Where window calls may stand, and how windows are named.
source testdata/staff.hql;

select name, rank() over w, sum(pay) over (w rows 1 preceding), count(*) over () from staff
window w as (partition by team order by pay desc) order by name;
select team, sum(pay), sum(sum(pay)) over (order by team) from staff group by team order by team;
select distinct team, max(pay) over (partition by team) from staff order by team;
select name from staff order by row_number() over (order by pay desc, id desc) limit 3;

-- Inside another call, lag takes that call's window.
select name, sum(pay - lag(pay, 1, pay)) over (order by id) from staff order by name;
