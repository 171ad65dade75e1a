create table t (a int, b string) partitioned by (p int) row format delimited fields terminated by ',';
insert into t partition (p=1) values (1, 'x');
insert into t partition (p=2) values (2, 'y');

-- Without CASCADE, the partitions that exist keep their columns.
alter table t replace columns (a int) cascade;
alter table t add columns (b string comment 'back again');
insert overwrite table t partition (p=2) values (2, 'y');
select * from t;
alter table t partition (p=1) add columns (b string);
select * from t;
alter table t change b name varchar(5) cascade;
select * from t;
describe t;

-- Each partition keeps the format of its files.
alter table t set serdeproperties ('field.delim'='|');
insert into t partition (p=3) values (3, 'z,z');
select * from t;
select * from t('serialization.null.format'='x') where p = 1;
insert into t partition (p=1) values (4, 'w');
insert overwrite table t partition (p=1) values (4, 'w');
select * from t;

alter table t set tblproperties ('comment'='Notes', 'EXTERNAL'='TRUE');
alter table t unset tblproperties ('coment');
show tblproperties t;
truncate table t;
alter table t set tblproperties ('EXTERNAL'='FALSE');

-- A managed table takes its folder along.
create database archive;
alter table t rename to archive.old;
create table t (a int, b int);
select count(*) from t;
select a, input__file__name from archive.old where p = 3;
alter table t rename to archive.old;

insert into t values (1, 2);
alter table t change b b int first;
select a, b from t;
alter table t set location '${scratch}/empty';
select count(*) from t;
alter table t clustered by (a) into 2 buckets;
alter table t change a id int;
alter table t replace columns (other int);
alter table t set fileformat orc;
show create table t;
alter table t change nothing x int;
alter table t add columns (id int);
alter view t rename to v;

create table small (n int) stored as orc;
insert into small values (1);
insert into small values (2);
alter table small concatenate;
-- varies
select count(*), count(distinct input__file__name) from small;
