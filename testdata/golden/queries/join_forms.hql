-- The ways to write a join.
source testdata/staff.hql;

select name, city from staff s, teams t where s.team = t.team order by name;
select count(*) from staff cross join teams;
select name, city from staff s left join teams t on s.team < t.team and t.city <> 'Pune' order by name, city;
select a.name, b.name from staff a join staff b on a.pay <=> b.pay and a.id <= b.id order by a.name, b.name;
select * from teams t left semi join staff s on s.team = t.team and s.pay > 250;
select city, a.name, b.name
from teams t left join (staff a join staff b on a.team = b.team and a.id < b.id) on t.team = a.team order by city;

-- USING makes one column of two, and puts it first.
select * from staff join teams using (team) order by id;
select team, s.team, t.team, name from staff s full join teams t using (team) order by 1, name;

-- UNIQUEJOIN keeps the keys of its PRESERVE inputs.
select t.city, s.name from uniquejoin preserve teams t (t.team), staff s (s.team) order by city, name;
