-- How many jobs each kind of query takes.
source testdata/shop.hql;

-- Select, filter, insert: one job, map-only.
create table hot (id int);
explain insert into hot select id from clicks where page = 1 and ds = '2013-10-11';
insert into hot select id from clicks where page = 1 and ds = '2013-10-11';
select * from hot;

-- Two tables: one job.
explain select title, goal from pages p join goals g on p.page = g.page;
select title, goal from pages p join goals g on p.page = g.page;

-- Any number on one key, inner or outer: one job.
explain select title, goal, id from pages p join goals g on p.page = g.page join clicks c on g.page = c.page;
select title, goal, id from pages p join goals g on p.page = g.page join clicks c on g.page = c.page;
explain select title, goal, id from pages p left join goals g on p.page = g.page full join clicks c on g.page = c.page;
select title, goal, id from pages p left join goals g on p.page = g.page full join clicks c on g.page = c.page;

-- One job for each key.
explain select title, region, id from pages p join clicks c on p.page = c.page join regions r on c.province = r.province;
select title, region, id from pages p join clicks c on p.page = c.page join regions r on c.province = r.province;

-- GROUP BY, or COUNT(DISTINCT): one job.
explain select page, count(*) from clicks group by page;
select page, count(*) from clicks group by page;
explain select count(distinct visitor) from clicks;
select count(distinct visitor) from clicks;

-- Under skewindata: two.
set hive.groupby.skewindata=true;
explain select page, count(*) from clicks group by page;
select page, count(*) from clicks group by page;
explain select count(distinct visitor) from clicks;
select count(distinct visitor) from clicks;
explain select page, count(distinct visitor) from clicks group by page;
select page, count(distinct visitor) from clicks group by page;
set hive.groupby.skewindata=false;

-- A join and then GROUP BY: two, also with three tables on one key. With two keys: three.
explain select p.page, count(id) from pages p join clicks c on p.page = c.page group by p.page;
select p.page, count(id) from pages p join clicks c on p.page = c.page group by p.page;
explain select p.page, count(id) from pages p join clicks c on p.page = c.page join goals g on c.page = g.page group by p.page;
select p.page, count(id) from pages p join clicks c on p.page = c.page join goals g on c.page = g.page group by p.page;
explain select p.page, count(id) from pages p join clicks c on p.page = c.page join regions r on c.province = r.province group by p.page;
select p.page, count(id) from pages p join clicks c on p.page = c.page join regions r on c.province = r.province group by p.page;

-- GROUP BY on the join key, under the correlation optimiser: one.
set hive.optimize.correlation=true;
explain select p.page, count(id) from pages p join clicks c on p.page = c.page group by p.page;
select p.page, count(id) from pages p join clicks c on p.page = c.page group by p.page;
set hive.optimize.correlation=false;

-- A map join, by hint or by size: one, map-only. Map joins and then GROUP BY: one.
explain select /*+ mapjoin(p) */ title, id from pages p join clicks c on p.page = c.page;
select /*+ mapjoin(p) */ title, id from pages p join clicks c on p.page = c.page;
set hive.auto.convert.join=true;
explain select title, id from pages p join clicks c on p.page = c.page;
select title, id from pages p join clicks c on p.page = c.page;
explain select title, region, count(*) from pages p join clicks c on p.page = c.page join regions r on c.province = r.province group by title, region;
select title, region, count(*) from pages p join clicks c on p.page = c.page join regions r on c.province = r.province group by title, region;
set hive.auto.convert.join=false;

-- Tables that are bucketed and sorted on the key: one, map-only, with no hash table.
create table pages_b (page bigint, title string) clustered by (page) sorted by (page) into 2 buckets;
create table goals_b (page bigint, goal int) clustered by (page) sorted by (page) into 2 buckets;
insert into pages_b select * from pages;
insert into goals_b select * from goals;
set hive.optimize.bucketmapjoin=true;
set hive.optimize.bucketmapjoin.sortedmerge=true;
explain select title, goal from pages_b p join goals_b g on p.page = g.page;
select title, goal from pages_b p join goals_b g on p.page = g.page;

-- ORDER BY after a shuffle: one more.
explain select page, count(*) views from clicks group by page order by views desc, page;
select page, count(*) views from clicks group by page order by views desc, page;

explain formatted select p.page, count(id) from pages p join clicks c on p.page = c.page group by p.page;
