-- Queries and expressions with names: views, CTEs and macros.
source testdata/staff.hql;

-- CTEs see one another in any order. One that has a table's name can still read the table.
with top as (select max(pay) pay from staff), staff as (select * from staff where team = 20)
select name from staff join top on staff.pay = top.pay;
with t as (select team from teams) select count(*) from t a join t b on a.team < b.team;

-- A view reads the tables of the database that it was made in, and keeps its columns.
create view cities (number, place) as select * from teams;
create view southern as select place from cities where number = 20;
alter table teams add columns (floor int);
create database other;
use other;
with cities as (select 1) select * from default.southern;
select * from default.cities order by number;
use default;

create temporary macro yearly(monthly int) monthly * 12;
create temporary macro band(monthly int, bar int) if(yearly(monthly) > bar, 'high', 'low');
select band(pay, '3000'), yearly(sum(pay)) from staff group by band(pay, '3000') order by 1;
