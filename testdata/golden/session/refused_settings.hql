-- A slip in a setting that takes one of a few words, whether or not skep obeys it.
set hive.mapred.mode=strcit;
set hive.exec.dynamic.partition.mode=nostrict;
set hive.compat=0.14;
set hive.default.fileformat=OCR;
set hive.input.format=org.apache.hadoop.hive.ql.io.CombinedHiveInputFormat;
set mapred.output.compression.codec=org.apache.hadoop.io.compress.GzCodec;
set parquet.compression=snapy;
set time zone 'Europe/Pairs';
set hive.fetch.task.conversion=all;

-- Hive's defaults are harmless.
set hive.metastore.uris=;
set fs.defaultFS=file:///;
set hive.security.authorization.enabled=false;
set hive.sample.seednumber=0;

-- Other values fail the statements that they matter to.
create table t as select 1 as x;
set hive.sample.seednumber=7;
select x from t;
select x from t tablesample (50 percent);
set hive.ddl.output.format=json;
show tables;
set hive.autogen.columnalias.prefix.includefuncname=true;
select max(x) from t;
create table u as select max(x) from t;
set hive.create.as.insert.only=true;
create table u (x int);
create table u (x int) tblproperties ('transactional'='false');

alter table t set tblproperties ('table_type'='ICEBERG');
alter table t set tblproperties ('spark.sql.sources.provider'='delta');
alter table t set tblproperties ('PROTECT_MODE'='NO_DROP');
alter table t set tblproperties ('spark.sql.sources.provider'='parquet', 'table_type'='facts');

-- A SET that lacks its semicolon.
set hivevar:day=2013-10-11
drop table t;
set hive.map.aggr=true
select x from t;
