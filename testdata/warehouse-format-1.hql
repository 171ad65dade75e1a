-- What made warehouse-format-1/. The sample stands for users' warehouses, so it is never made again: a new format
-- gets a new sample. The commit of `unfinished`, which replaces the file `old`, was then added to it directly.
create database shop comment 'A sample';
create table shop.orders (id bigint, total decimal(8,2), tags array<string>, notes map<string,struct<x:int>>)
partitioned by (day date, city string)
row format delimited fields terminated by '\t';
insert into shop.orders partition (day='2013-10-11', city='北京')
select 1, 9.5, array('new'), map('a', named_struct('x', 1));
insert into shop.orders partition (day='2013-10-12', city='a/b') (id, total) values (2, 120);
use shop;
create view big_orders as select id from orders where total > 100;
use default;
create table users (id int not null, name varchar(10) default 'nobody') clustered by (id) sorted by (id) into 2 buckets;
insert into users values (1, 'Ada'), (2, 'Bo');
analyze table users compute statistics for columns id;
create table unfinished (n int);
