set hive.map.aggr;
set hive.map.aggr=false;
set hive.map.aggr;
reset;
set hive.map.aggr;
set never.set;
set hivevar:never_set;

-- An old name is the same setting.
set mapred.reduce.tasks=7;
set mapreduce.job.reduces;

-- A cluster's settings are accepted, a slip gets a warning, and a bad value is an error.
set mapreduce.job.queuename=etl;
set hive.execution.engine=tez;
set hive.groupby.skewdata=true;
set hive.map.aggr=sometimes;

-- Secrets can be set but not shown.
set fs.s3a.secret.key=hunter2;
set fs.s3a.secret.key;
set hivevar:db_password=hunter2;
set hivevar:db_password;

set hive.cli.print.header=true;
select 1 as id, 'a', t.* from (select 2 as two) t;
select 1 as id where false;
show databases;
