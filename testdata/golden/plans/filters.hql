-- How far filters and column lists move towards the tables.
source testdata/shop.hql;

-- WHERE reaches both tables of an inner join, and a filter on one key also holds for the other.
explain select id, title from clicks c join pages p on c.page = p.page where p.page < 3 and province = 3;
select id, title from clicks c join pages p on c.page = p.page where p.page < 3 and province = 3;

-- ON cannot filter the preserved side, nor WHERE the padded one.
explain select title, goal from pages p left join goals g on p.page = g.page and title != 'home' and goal > 20;
select title, goal from pages p left join goals g on p.page = g.page and title != 'home' and goal > 20;
explain select title from pages p left join goals g on p.page = g.page where goal is null;
select title from pages p left join goals g on p.page = g.page where goal is null;

-- A WHERE that drops the padding makes the join an inner one.
explain select title from pages p left join goals g on p.page = g.page where goal > 20;
select title from pages p left join goals g on p.page = g.page where goal > 20;

-- Partitions are pruned through functions and through OR.
explain select id from clicks where substr(ds, 9) = '12';
select id from clicks where substr(ds, 9) = '12';
explain select id from clicks where (ds = '2013-10-12' and page = 9) or (ds = '2013-10-13' and page = 1);
select id from clicks where (ds = '2013-10-12' and page = 9) or (ds = '2013-10-13' and page = 1);

-- A filter on a key goes below GROUP BY, and one on a count stays above.
explain select * from (select page, count(*) n, max(id) m from clicks group by page) t where page < 3 and n > 2;
select * from (select page, count(*) n, max(id) m from clicks group by page) t where page < 3 and n > 2;

-- Tables listed with commas are joined in an order that has keys.
explain select count(*) from pages p, regions r, clicks c where p.page = c.page and r.province = c.province;
select count(*) from pages p, regions r, clicks c where p.page = c.page and r.province = c.province;

set hive.mapred.mode=strict;
select id from clicks;
select title from pages, regions;
