-- How a query's columns become a table's.
source testdata/staff.hql;

create table paid (id bigint not null, name varchar(2), pay decimal(5,1) default 9.5);
insert into paid select id, name, pay / 3 from staff where id = 1;
insert into paid (name, id) values ('x', '7'), (12, 8);
insert into paid values (9, null, default);
select * from paid order by id;

create table by_team (name string) partitioned by (year int, team int);
insert into by_team partition (year='02013', team) select name, team from staff;
insert into by_team partition (team=30, year=2014) values ('flo');
insert overwrite table by_team partition (year=2014, team=30) if not exists select 'nobody';
insert into by_team values ('gus', 2015, 10);
select * from by_team order by name;

-- Each branch of a multi-insert has its own clauses.
create table totals (city string, pay bigint);
create table letters (letter string);
from staff s join teams t on s.team = t.team
insert overwrite table totals select city, sum(pay) group by city
insert overwrite table letters select letter lateral view explode(split(name, 'n')) l as letter where letter <> '' and id = 1
insert overwrite table paid select id, name, pay where (select count(*) from staff b where b.pay > s.pay) = 1;
select * from totals order by city;
select * from letters;
select * from paid order by id;

insert into paid (name) values ('no');

-- Small files from several reducers are merged on request.
set mapreduce.job.reduces=3;
create table spread as select id from staff distribute by id;
set hive.merge.mapredfiles=true;
create table merged as select id from staff distribute by id;
select count(distinct input__file__name), count(*) from spread;
select count(distinct input__file__name), count(*) from merged;

-- Each partition is merged on its own, into a file that is numbered from 0. One file alone is left as it is.
set hive.exec.dynamic.partition.mode=nonstrict;
create table merged_teams (id int) partitioned by (team int);
insert into merged_teams partition (team) select id, id % 4 from (select explode(array(1, 2, 3, 5, 6, 7, 8)) id) t distribute by id;
select regexp_extract(input__file__name, 'team=.*', 0) file, count(*) from merged_teams group by input__file__name order by file;
