insert overwrite directory '${scratch}/in/a' row format delimited fields terminated by ',' select 1, 'x';
insert overwrite directory '${scratch}/in/b' row format delimited fields terminated by ',' select 2, 'y';
create table t (n int, s string) row format delimited fields terminated by ',';

load data local inpath '${scratch}/in/a/000000_0' into table t;
load data local inpath '${scratch}/in/{a,b}/0*' into table t;
select *, input__file__name from t;
load data local inpath '${scratch}/in/b' overwrite into table t;
select * from t;
load data local inpath '${scratch}/in/c' into table t;

-- A file that would be read as NULLs is loaded, with a warning.
create table tabs (n int, s string) row format delimited fields terminated by '\t';
load data local inpath '${scratch}/in/a' into table tabs;

-- Rows are sorted into buckets, and OVERWRITE holds there too.
create table buckets (n int, s string) clustered by (n) into 2 buckets row format delimited fields terminated by ',';
load data local inpath '${scratch}/in' into table buckets;
load data local inpath '${scratch}/in' overwrite into table buckets;
select *, input__file__name from buckets;

-- With no PARTITION clause, the last fields choose the partition.
create table parts (n int) partitioned by (s string) row format delimited fields terminated by ',';
load data local inpath '${scratch}/in' into table parts;
select * from parts;

-- Without LOCAL, the files are moved.
create table days (n int, s string) partitioned by (day int) row format delimited fields terminated by ',';
load data inpath '${scratch}/in/a' into table days partition (day=1);
select * from days;
load data inpath '${scratch}/in/a/*' into table days partition (day=1);
load data inpath '${scratch}/in/b' into table buckets;
load data inpath '${scratch}/in/b/*' into table buckets;
select count(*) from buckets;
