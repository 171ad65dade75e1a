create database shop comment 'Orders and stock' with dbproperties ('team'='sales');
create database shop;
create database if not exists shop;
create schema `仓库` location '${scratch}/elsewhere';
show databases;
show databases like 'sh*|def*';
alter database shop set dbproperties ('tier'='1');
alter database shop set owner role clerks;
describe database extended shop;
show create database `仓库`;

use shpo;
use shop;
create table orders as select 1 id;
create table `仓库`.`订单` as select 2 id;
select current_database(), * from orders join `仓库`.`订单`;
show tables;
show tables in `仓库`;
use default;

drop database shop;
drop database shop cascade;
drop database shop;
drop database if exists shop;
drop database default;
show databases;
