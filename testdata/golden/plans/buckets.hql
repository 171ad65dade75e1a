-- Bucketed tables: pruning, sampling, and the joins that need no shuffle.
source testdata/shop.hql;
create table clicks_b (id int, page bigint) partitioned by (ds string) clustered by (page) sorted by (page) into 4 buckets;
create table pages_b (page bigint, title string) clustered by (page) sorted by (page) into 2 buckets;
create table goals_b (page bigint, goal int) clustered by (page) into 2 buckets;
create table goals_3 (page bigint, goal int) clustered by (page) sorted by (page) into 3 buckets;
set hive.exec.dynamic.partition.mode=nonstrict;
explain insert into clicks_b partition (ds) select id, page, ds from clicks;
insert into clicks_b partition (ds) select id, page, ds from clicks;
insert into pages_b select * from pages where page < 3;
insert into pages_b select * from pages where page >= 3;
insert into goals_b select * from goals;
insert into goals_3 select * from goals;

explain select id from clicks_b where page in (2, 3);
select id from clicks_b where page in (2, 3);
explain select id from clicks_b tablesample (bucket 1 out of 2 on page) c;
select id from clicks_b tablesample (bucket 1 out of 2 on page) c;

-- Counts that are multiples, partitions, several files in a bucket, outer joins and a third table all qualify.
set hive.optimize.bucketmapjoin=true;
set hive.optimize.bucketmapjoin.sortedmerge=true;
explain select id, title from clicks_b c full join pages_b p on c.page = p.page;
select id, title from clicks_b c full join pages_b p on c.page = p.page;
explain select id, p.title, q.title from clicks_b c join pages_b p on c.page = p.page left join pages_b q on p.page = q.page and q.page > 1;
select id, p.title, q.title from clicks_b c join pages_b p on c.page = p.page left join pages_b q on p.page = q.page and q.page > 1;

-- Buckets that are not sorted are joined with a hash table.
explain select id, goal from clicks_b c left join goals_b g on c.page = g.page;
select id, goal from clicks_b c left join goals_b g on c.page = g.page;

-- EXPLAIN says why other tables do not qualify.
explain select id from clicks_b c join goals_3 g on c.page = g.page;
explain select id from clicks_b c join pages_b p on c.id = p.page;
explain select id from clicks_b c join pages p on c.page = p.page;
set hive.auto.convert.sortmerge.join=false;
explain select id from clicks_b c join pages_b p on c.page = p.page;
explain select /*+ mapjoin(p) */ id from clicks_b c join pages_b p on c.page = p.page;
set hive.auto.convert.sortmerge.join=true;

-- Files that only claim to be bucketed and sorted are not believed.
insert overwrite directory '${scratch}/claimed' select page, goal from goals order by page desc;
create external table claimed (page bigint, goal int) clustered by (page) sorted by (page) into 2 buckets location '${scratch}/claimed';
explain select title, goal from pages_b p join claimed g on p.page = g.page;
select title, goal from pages_b p join claimed g on p.page = g.page;
select goal from claimed where page = 7;
