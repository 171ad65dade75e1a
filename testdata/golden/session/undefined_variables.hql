create table t as select '2024-01-01' ds;

-- Whatever changes something fails.
insert overwrite table t select * from t where ds = '${day}';
create table u as select '${hiveconf:day}' ds;
alter table t set location '${scratch}/${env:SKEP_NO_SUCH_FOLDER}';
drop table if exists `t${suffix}`;
load data local inpath '${ day }' overwrite into table t;
create temporary macro today() '${day}';
dfs -rm -r -f ${scratch}/${day};
!rm -r ${hivevar:folder};
!true ${day};
insert overwrite table t select * from t where ds = '${1}';
insert overwrite table t select * from t where ds = '${hiveconf:day';
set hive.exec.default.partition.name=${none};
insert into t values ('x');
reset hive.exec.default.partition.name;
insert overwrite table t select transform(ds) using 'grep ${day}' from t;
insert overwrite table t select transform(ds) using 'sh -c "grep ${day}"' from t;

-- What only reads gets a warning.
!echo ${day};

-- SET keeps the name for later.
set hivevar:filter=ds = '${day}';
insert overwrite table t select * from t where ${filter};
select * from t;

-- These are no variables.
insert into t -- ${day}
select regexp_replace('ab', '(?<first>a)', '${first}${first}') /* ${day} */;
insert into t select '$\{day}' where '$$' rlike '\\${2}';
insert into t select transform('x') using 'sh -c "read line; echo ${line}${nothing:-y}"' as ds;
set hive.variable.substitute=false;
insert into t values ('${off}');
select * from t order by ds;
