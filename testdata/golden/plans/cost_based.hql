-- Joins under hive.cbo.enable: their order, sides and methods follow the estimated rows.
source testdata/shop.hql;
create table sales as select n id, n % 4 + 1 page, n % 50 province
from (select posexplode(split(space(1999), ' ')) as (n, blank)) t;
set hive.cbo.enable=true;

-- The large table streams wherever it is written, and the join that drops the most rows comes first.
explain select title, region, count(*) from pages p join sales s on p.page = s.page
join regions r on r.province = s.province group by title, region;
select title, region, count(*) from pages p join sales s on p.page = s.page
join regions r on r.province = s.province group by title, region order by title, region;

-- Two small tables are joined with each other first.
explain select count(*), sum(goal) from sales s join pages p on p.page = s.page join goals g on g.goal = length(title) * 5;
select count(*), sum(goal) from sales s join pages p on p.page = s.page join goals g on g.goal = length(title) * 5;

-- A preserved side cannot be a shared hash table, so a full join is partitioned.
explain select title, goal from pages p full join goals g on p.page = g.page;
select title, goal from pages p full join goals g on p.page = g.page order by title, goal;

-- So is a join whose smaller side is too large.
set hive.mapjoin.smalltable.filesize=1000;
explain select count(*), sum(b.id) from sales a join sales b on a.id = b.id + 1000;
select count(*), sum(b.id) from sales a join sales b on a.id = b.id + 1000;
select count(*), count(b.id) from sales a left join sales b on a.id = b.id + 1500;
select count(*) from sales a where not exists (select 1 from sales b where a.id = b.id + 1500);

-- A table that outgrows memory turns its own join into a partitioned one.
set hive.mapjoin.followby.gby.localtask.max.memory.usage=0.00001;
select /*+ mapjoin(b, p) */ title, count(*), sum(b.id) from sales a join sales b on a.id = b.id + 1000
join pages p on p.page = a.page group by title order by title;
