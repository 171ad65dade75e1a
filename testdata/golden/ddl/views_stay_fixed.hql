-- A view's columns, names and meaning are those of its CREATE.
create table orders (id int, shop int) stored as orc;
create table shops (shop int, city string) stored as orc;
insert into orders values (1, 10), (2, 20);
insert into shops values (10, 'Oslo'), (20, 'Lima');
create view joined as select o.*, city from orders o join shops s on o.shop = s.shop;
create view labelled (a, b, origin) as select *, 'web' from orders;
create view counted as select count(*) n from (select distinct * from orders) d;
create view united as with o as (select * from orders) select * from o union all select 0, 0;
create view paired as select * from orders join shops using (shop);
create view hashed as select id, hash(*) h from orders;
create view correlated as select city from shops where exists (select 1 from orders where id = 1 and city = 'Oslo');
create view by_alias as select id % 1 note, count(*) n from orders group by note;

-- New columns enter no `*`, and capture no name.
alter table orders add columns (city string, note string);
insert into orders values (2, 20, 'Rome', 'late');
select * from joined order by id;
select * from labelled order by a;
select * from counted;
select * from united order by id;
select * from paired order by id;
select * from hashed order by id;
select * from correlated;
select * from by_alias;

-- A column is followed under a new name, even one that another had. Once it is dropped, its name leads nowhere.
create table people (first string, last string, age int);
insert into people values ('Ada', 'King', 36);
create view everyone as select * from people;
create view surnames as select last from people;
alter table people change first spare string;
alter table people change last first string;
alter table people change spare last string after age;
select * from everyone;
show create table everyone;
alter table people replace columns (age int, last string);
select * from surnames;

-- Columns are found by name in a table that was made again, and one that is not used may go.
create view ids as select id from orders;
drop table orders;
create table orders (extra string, shop int, id int);
insert into orders values ('x', 10, 7);
select * from labelled;
select * from ids;

-- One that is used may not, even where its name could mean something else.
create view in_town as select city from shops where exists (select 1 from orders where shop = 20);
drop table orders;
create table orders (id int, store int);
insert into orders values (7, 20);
select * from ids;
select * from labelled;
select * from in_town;
select * from paired;

-- A view on a view.
create view inner_view as select 1 a, 2 b;
create view outer_view as select *, 3 c from inner_view;
alter view inner_view as select 30 c, 20 b, 10 a;
select * from outer_view;
create or replace view inner_view as select 20 b;
select * from outer_view;

-- A wider number passes. A number that became a string is still a number to the view.
create table codes (n int, code int, place struct<x:int, y:int>);
insert into codes select 1, 9, named_struct('x', 1, 'y', 2) union all select 2, 10, named_struct('x', 3, 'y', 4);
create view greatest_codes as select max(n) n, max(code) code from codes;
create view places as select place from codes;
alter table codes change n n bigint;
alter table codes change code code string;
insert into codes select 3000000000, '8', named_struct('x', 5, 'y', 6);
select * from greatest_codes;
drop table codes;
create table codes as select 1 n, 'A17' code, named_struct('z', 0, 'y', 2, 'x', 1) place;
select * from places;
select * from greatest_codes;

-- Settings.
set hive.groupby.position.alias=true;
set hive.support.quoted.identifiers=none;
set hive.compat=latest;
set hive.int.timestamp.conversion.in.seconds=true;
set hive.autogen.columnalias.prefix.label=col;
create view by_position as select shop % 10 k, count(*) n from shops group by 1;
create view by_pattern as select `(shop)?+.+` from shops;
create view by_dialect as select col0, col1 from (select 1 / 4, cast(60 as timestamp)) t;
reset hive.groupby.position.alias hive.support.quoted.identifiers hive.compat;
reset hive.int.timestamp.conversion.in.seconds hive.autogen.columnalias.prefix.label;
select * from by_position;
select * from by_pattern order by city;
select *, 1 / 4 from by_dialect;
create view last_shop as select shop, 1 / 4 share from shops order by 1 desc limit 1;
set hive.orderby.position.alias=false;
set hive.compat=latest;
select * from last_shop;
reset hive.orderby.position.alias hive.compat;

-- Macros, with those that they called.
create temporary macro rate() 2;
create temporary macro taxed(x int) x * rate();
create temporary macro rate() 3;
create view prices as select taxed(10) old, rate() new, upper('a') letter;
create temporary macro upper(s string) 'hidden';
create temporary macro taxed(x int) 0;
drop temporary macro rate;
select *, taxed(10), upper('a') from prices;

-- The reader's temporary tables and CTEs are not the view's.
create view cities as select city, count(*) n from shops group by city;
create temporary table shops (shop int, city string) stored as orc;
insert into shops values (30, 'Pune');
select * from (select * from cities union all select city, count(*) from shops group by city) u order by city;
with shops as (select 'Bern' city) select * from cities order by city;
