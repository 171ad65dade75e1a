-- IN, EXISTS and scalar subqueries, with their NULLs.
source testdata/staff.hql;

select city from teams where team in (select team from staff) order by city;
select city from teams t where not exists (select * from staff s where s.team = t.team);
select name from staff a where exists (select * from staff b where b.team = a.team and b.id <> a.id and b.pay > 250);
select name from staff where (team, pay) in (select team, max(pay) from staff group by team) order by name;

-- One NULL among the candidates, and NOT IN is never true. With no candidates it is true even of NULL.
select count(*) from teams where team not in (select team from staff);
select city from teams where team not in (select team from staff where team is not null);
select count(*) from staff where team not in (select team from teams where city = 'Rome');
select city, team in (select team from staff) from teams order by city;
select name, pay not in (select pay from staff b where b.team = a.team and b.id <> a.id) from staff a order by name;
select name from staff where id = 5 or team in (select team from teams where city = 'Lima') order by name;

-- A count over no rows is 0, where other aggregates are NULL.
select city, (select count(*) from staff s where s.team = t.team), (select max(pay) from staff s where s.team = t.team)
from teams t order by city;
select city from teams t where 0 in (select count(*) from staff s where s.team = t.team);
select name from staff where pay > (select avg(pay) from staff);
select name, (select city from teams t where t.team = s.team) from staff s order by name;
select (select map(city, team) from teams where team = 30);

-- Correlation other than by equality, through a limit and a union, and from two levels down.
select name, (select count(*) from staff b where b.pay > a.pay) from staff a order by name;
select city, (select name from staff s where s.team = t.team order by pay desc limit 1) from teams t order by city;
select city from teams t
where exists (select 1 from staff where team = t.team and pay = 300 union all select 1 from staff where id * 6 = t.team)
order by city;
select name from staff a
where exists (select * from teams t where t.team = a.team and t.team in (select team from staff b where b.pay > a.pay));

select team from staff s group by team
having sum(pay) >= (select max(pay) from staff) and exists (select * from teams t where t.team = s.team);
select city, name from teams t left join staff s on s.team = t.team and s.pay in (select max(pay) from staff)
order by city;

select (select name from staff);
