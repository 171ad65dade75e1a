create table t (n int) partitioned by (day string, hour int);
alter table t add partition (day='2013-10-11', hour=09) partition (hour=10, day='2013-10-11');
alter table t add partition (day='2013-10-11', hour=9);
alter table t add if not exists partition (day='2013-10-11', hour=9) partition (day='2013-10-12', hour=0) location 'odd';
alter table t add partition (day='x');
alter table t add partition (day='x', hour='noon');
alter table t add partition (day='x', huor=1);

-- NULL and the empty string go to the default partition, which is NULL again except in a string column.
insert into t partition (day='a:b/北京', hour) values (1, 1), (2, null);
set hive.exec.dynamic.partition.mode=nonstrict;
insert into t partition (day, hour) values (3, '', 5), (4, '2013-10-12', 0);
show partitions t;
show partitions t partition (hour=0);
select *, input__file__name from t;

-- A dynamic overwrite replaces only what it writes. A static one with no rows empties its partition.
insert overwrite table t partition (day, hour) values (5, '2013-10-12', 0);
insert overwrite table t partition (day, hour) select n, day, hour from t where false;
insert overwrite table t partition (day='a:b/北京', hour=1) select n from t where false;
insert overwrite table t partition (day='2013-10-12', hour=0) if not exists values (6);
insert overwrite table t partition (day='2013-10-13', hour=0) if not exists values (7);
select * from t;
set hive.exec.max.dynamic.partitions=1;
insert into t partition (day, hour) values (8, 'y', 1), (9, 'z', 1);

alter table t partition (day='2013-10-13', hour=0) rename to partition (day='2013-10-14', hour=1);
select *, input__file__name from t where n = 7;
alter table t drop partition (day='2013-10-11', hour > 9), partition (hour='__HIVE_DEFAULT_PARTITION__');
alter table t drop partition (day='__HIVE_DEFAULT_PARTITION__');
show partitions t;

create table u like t;
alter table u exchange partition (day='2013-10-14') with table t;
select *, input__file__name from u;
truncate table t partition (day='2013-10-12');
select count(*) from t;
truncate table t partition (day='never');

-- MSCK finds the folders that something else made.
insert overwrite directory '${scratch}/logs/month=01' select 1;
insert overwrite directory '${scratch}/logs/MONTH=2' select 2;
insert overwrite directory '${scratch}/logs/month=many' select 3;
insert overwrite directory '${scratch}/logs/_temporary' select 4;
create external table logs (n int) partitioned by (month int) location '${scratch}/logs';
msck table logs;
set hive.msck.path.validation=skip;
msck table logs;
msck repair table logs;
select * from logs;
dfs -rm -r ${scratch}/logs/month=01;
msck repair table logs sync partitions;
alter table logs partition column (month string);
select concat(month, '!') from logs;
