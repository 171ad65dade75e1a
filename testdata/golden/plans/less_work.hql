-- Work that is shared, or skipped because of what another part of the statement found.
source testdata/shop.hql;

-- An aggregation that is read twice runs once, also when both uses are hash tables of one job.
create view views as select page, count(*) n from clicks group by page;
explain select page from views where n in (select max(n) from views);
select page from views where n in (select max(n) from views);
set hive.auto.convert.join=true;
select id, a.n, b.page from clicks c join views a on a.page = c.page join views b on b.n = c.id order by id, b.page;

-- One that differs in a filter, a key or an argument does not, and neither does one that draws random numbers.
select sum(id) from clicks where province = 1 union all select sum(id) from clicks where province = 2
union all select sum(province) from clicks where province = 2 union all select sum(id) from clicks where province = 1;
select count(distinct total) from (
  select sum(rand()) total from clicks union all select sum(rand()) total from clicks) t;

-- Tables as small as these are not filtered by each other's keys. stars.hql has one that is.
set skep.join.filter.by.keys=true;
set hive.auto.convert.join.noconditionaltask.size=0;
explain select title, n from pages p join views v on p.page = v.page where title like '%e%';
select title, n from pages p join views v on p.page = v.page where title like '%e%' order by title;
select title, n from pages p left join views v on p.page = v.page and n = p.page * 5 where title like '%e%' order by title;
select title, id from pages p left join clicks c on p.page = c.page where title < 'hi' order by title, id;

-- Groups of strings, shuffled by a hash.
set skep.groupby.hash.min.input=1;
explain select region, count(*) from regions group by region;
select region, count(*), max(province) from regions group by region order by region;
create table words as select if(n % 1000 = 0, null, concat('a word long enough to be outside its view ', n % 9000)) word, n
from (select posexplode(split(space(29999), ' ')) as (n, blank)) t;
select count(*), sum(times), sum(total), sum(if(word is null, times, 0))
from (select word, count(*) times, sum(n) total from words group by word) t;
explain select n % 3, count(distinct word) from words group by n % 3;
select n % 3, count(distinct word), count(distinct n % 10), count(*) from words group by n % 3 order by 1;
select count(distinct word), max(n) from words;
