-- Merging an export's small files keeps its values as they are, although they do not read back as its rows.
set hive.merge.mapredfiles=true;
set mapreduce.job.reduces=3;
create table notes (id int, body string) stored as orc;
insert into notes values (1, 'a,b'), (2, 'c\nd'), (3, '');
create external table lines (line string) location '${hiveconf:hive.metastore.warehouse.dir}/export';

insert overwrite directory '${hiveconf:hive.metastore.warehouse.dir}/export'
  row format delimited fields terminated by ',' select body, id from notes distribute by id;
select line from lines order by line;

set hive.exec.compress.output=true;
insert overwrite directory '${hiveconf:hive.metastore.warehouse.dir}/export'
  row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde' select id, nullif(body, '') from notes distribute by id;
select line from lines order by line;
-- varies
select distinct regexp_extract(input__file__name, '[^/]*$', 0) from lines;
