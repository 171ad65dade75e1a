-- What made warehouse-format-1-shanghai/, in the zone Asia/Shanghai and before format 2. It is never made again.
set hive.local.time.zone=Asia/Shanghai;
create table times (d date, t timestamp);
insert into times values
  ('0001-01-01', '0001-01-01 00:00:00'), ('1500-06-01', '1500-06-01 12:00:00'), ('1899-12-31', '1899-12-31 23:59:59.5'),
  ('1988-04-17', '1988-04-17 02:30:00'), ('2020-07-01', '2020-07-01 12:00:00');
create table times_orc stored as orc as select * from times;
create table times_parquet stored as parquet as select * from times;
create table lz4 stored as parquet tblproperties ('parquet.compression'='LZ4', 'parquet.enable.dictionary'='false')
as select repeat('long ', 100000) s;

create table by_time (t timestamp) clustered by (t) sorted by (t) into 3 buckets;
insert into by_time select t from times;
create table by_code (code string) clustered by (code) sorted by (code) into 1 buckets row format delimited null defined as 'NA';
insert into by_code values ('DE'), ('NA'), ('NO');

create table widened (s string);
insert into widened values (''), ('x');
alter table widened add columns (n int);
insert into widened values ('y', 1);

create table piped (a int, b int) partitioned by (p int) row format delimited fields terminated by ',';
alter table piped add partition (p=1);
alter table piped set tblproperties ('field.delim'='|');
insert into piped partition (p=1) values (1, 2);

create table renamed (id int, a string, b string) partitioned by (p int) stored as orc;
insert into renamed partition (p=1) values (1, 'a1', 'b1');
alter table renamed change a x string;
alter table renamed change b a string;

create table staff (id int, name string);
insert into staff values (1, 'Kim');
create view labelled (id, name, origin) as select *, 'web' from staff;

create table kept (n int) tblproperties ('external'='true');
insert into kept values (1);
