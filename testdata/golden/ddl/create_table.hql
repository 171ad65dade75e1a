create table clicks (user_id bigint comment 'who', tags map<string,array<int>>, at struct<x:int, y:string>)
comment 'One row a click'
partitioned by (day string comment 'local time')
clustered by (user_id) sorted by (user_id desc) into 4 buckets
row format delimited fields terminated by '\t'
tblproperties ('team'='web');
describe clicks;
describe clicks at;
describe clicks tags.$value$.$elem$;
show columns in clicks;
show create table clicks;
show tblproperties clicks;
show tblproperties clicks('team');

-- LIKE copies the layout, and not the comment or other properties.
create external table copy like clicks location '${scratch}/copy';
show create table copy;

create table totals row format delimited fields terminated by ',' as select 'a' k, 1 + 1, 2.50 price;
describe totals;
select * from totals;
create table if not exists totals as select 'never run';

-- A temporary table hides a lasting one until it is dropped.
create temporary table totals as select concat(k, '!') k from totals;
select * from totals;
drop table totals;
select k from totals;

-- OpenCSVSerde knows only strings.
create table sheet (n int) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde';
describe sheet;

create table people (id int not null, name string default 'nobody', primary key (id) disable);
insert into people (id) values (1);
select * from people;
show tables 'c*|p*';

create table totals (n int);
create table bad (a int, A string);
create table bad (a int) partitioned by (a string);
create table bad (a int) partitioned by (p array<int>);
create table bad (amount int) clustered by (amuont) into 2 buckets;
create table bad as select null nothing;
create table bad as select 1 a, 2 a;
create table bad (a int) stored as sequencefile;
create table bad (a int) tblproperties ('transactional'='true');
create table bad (a int check (a > 0));
create table bad (a int) location 'ftps://namenode/bad';
create table nowhere.bad (a int);
describe clikcs;
drop table bad;
set hive.exec.drop.ignorenonexistent=false;
drop table bad;
