-- When a join runs in the mappers, and what happens when it cannot.
source testdata/shop.hql;

-- A hint on the side that an outer join preserves gets a warning and the right rows.
explain select /*+ mapjoin(p) */ title, goal from pages p left join goals g on p.page = g.page;
select /*+ mapjoin(p) */ title, goal from pages p left join goals g on p.page = g.page;
explain select /*+ mapjoin(g) */ title, goal from pages p left join goals g on p.page = g.page;

-- Sizes count after partition pruning: the clicks are the larger table, but one day of them is the smaller.
set hive.auto.convert.join=true;
set hive.mapjoin.smalltable.filesize=29;
explain select title from pages p join clicks c on p.page = c.page;
set hive.mapjoin.smalltable.filesize=40;
create table notes (page bigint, note string);
insert into notes values (1, 'a note long enough to make this table the larger one');
explain select note from notes n join clicks c on n.page = c.page;
explain select note, id from notes n join clicks c on n.page = c.page where ds = '2013-10-12';
select note, id from notes n join clicks c on n.page = c.page where ds = '2013-10-12';

-- An earlier job's output is measured at run time.
explain select note, views from notes n join (select page, count(*) views from clicks where page = 1 group by page) v on n.page = v.page;
select note, views from notes n join (select page, count(*) views from clicks where page = 1 group by page) v on n.page = v.page;
set hive.mapjoin.smalltable.filesize=25000000;

-- Two small tables share a job only up to the size given.
set hive.auto.convert.join.noconditionaltask.size=30;
explain select title, region from clicks c join pages p on p.page = c.page join regions r on c.province = r.province;
reset hive.auto.convert.join.noconditionaltask.size;

-- Rows past the first two are in a memory-mapped file.
set hive.mapjoin.cache.numrows=2;
select id, title from clicks c left join pages p on p.page = c.page;

-- A table that outgrows its share of memory sends the statement back to the reduce-side join.
set hive.mapjoin.followby.gby.localtask.max.memory.usage=0;
select title, count(*) from clicks c join pages p on p.page = c.page group by title;
select title from clicks c join pages p on p.page = c.page where id = 5;
set hive.mapjoin.localtask.max.memory.usage=0;
select title from clicks c join pages p on p.page = c.page where id = 5;
