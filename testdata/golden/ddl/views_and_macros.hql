create database shop;
use shop;
create table orders as select 1 id, 50 total union all select 2, 150;
create view big (order_id comment 'from orders', amount) comment 'Over 100' as select * from orders where total > 100;
use default;

-- A view's names belong to the database that was current when it was made, and `*` to the columns of that time.
alter table shop.orders add columns (note string);
select * from shop.big;
describe shop.big;
show create table shop.big;
show views in shop;

create view v as select amount from shop.big;
create view v as select 1;
create view if not exists v as select 1;
create or replace view v as select amount * 2 doubled from shop.big;
alter view v rename to w;
select doubled from w;
alter view shop.big as select doubled amount from w;
alter view w as select 'new' word;
select * from w;

create view bad (a, b) as select 1;
create view bad as select * from nothing;
create temporary table brief (n int);
create view bad as select * from brief;
load data local inpath 'testdata' into table w;
drop table w;
drop view shop.orders;
drop view w;
show views;

create temporary macro twice(x int) x * 2;
select twice(21);
show functions like 'twi*|upper';
describe function twice;
drop temporary macro twice;
describe function twice;
describe function extended upper;
