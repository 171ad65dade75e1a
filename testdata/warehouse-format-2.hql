-- What made warehouse-format-2/. The sample stands for users' warehouses, so it is never made again.
-- Its files whose columns have moved since they were written are read by the catalog's record of them.
create table people (first string, last string, born date) partitioned by (town string) stored as orc;
insert into people partition (town='Oslo') values ('Ada', 'King', '1500-06-01');
create table notes (id int, note string) row format delimited fields terminated by ',';
insert into notes values (1, 'old');

set hive.groupby.position.alias=true;
create temporary macro shout(s string) concat(upper(s), '!');
create view everyone as select * from people;
create view loud as select shout(note) note, count(*) n from notes group by 1;

alter table people change first given string after last cascade;
insert into people partition (town='Rome') values ('Hopper', 'Grace', '1906-12-09');
alter table notes change note note string first;
alter table notes add columns (stars int);
insert into notes values ('new', 2, 5);

create table stamps (t timestamp) clustered by (t) sorted by (t) into 2 buckets stored as parquet;
set hive.local.time.zone=Asia/Shanghai;
insert into stamps values ('1899-12-31 23:59:59.5'), ('2020-07-01 12:00:00');
