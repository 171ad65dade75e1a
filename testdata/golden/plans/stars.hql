-- Rewrites that are made only for a table of many rows.
source testdata/shop.hql;
create table sales stored as parquet as select n id, nullif(n % 10, 0) page, n % 3 + 1 province, n % 7 price
from (select posexplode(split(space(31999), ' ')) as (n, blank)) t;

-- A small table's keys filter the scan below a GROUP BY on them.
create view totals as select page, sum(price) total from sales group by page;
explain select title, total from pages p join totals t on p.page = t.page where title like 'h%';
select title, total from pages p join totals t on p.page = t.page where title like 'h%' order by title;

-- They do not filter a side that is preserved, or that is matched by a null-safe key.
explain select count(*) from totals t left join pages p on p.page = t.page and title like 'h%';
select count(*) from totals t left join pages p on p.page = t.page and title like 'h%';
select id, total from clicks c join totals t on c.page <=> t.page where id > 6 order by id;

-- A join that would explode waits for the table that brings the rest of its key.
create table stock as select n id, 1 store from (select posexplode(split(space(1099), ' ')) as (n, blank)) t;
explain select count(*) from stock a join stock b on a.store = b.store join goals g on g.page = a.id and g.goal = b.id;
select count(*) from stock a join stock b on a.store = b.store join goals g on g.page = a.id and g.goal = b.id;

-- Sales are aggregated before they are joined, also when the other table says which of them count.
set hive.cbo.enable=true;
explain select region, sum(price), avg(case when r.province = 2 then price end)
from sales s join regions r on r.province = s.province group by region;
select region, sum(price), avg(case when r.province = 2 then price end)
from sales s join regions r on r.province = s.province group by region order by region;

-- An argument is not followed through subqueries that would each double its length.
with c0 as (select goal * 1L n from goals g join pages p on p.page = g.page),
c1 as (select n + n n from c0), c2 as (select n + n n from c1), c3 as (select n + n n from c2),
c4 as (select n + n n from c3), c5 as (select n + n n from c4), c6 as (select n + n n from c5),
c7 as (select n + n n from c6), c8 as (select n + n n from c7), c9 as (select n + n n from c8),
c10 as (select n + n n from c9), c11 as (select n + n n from c10), c12 as (select n + n n from c11),
c13 as (select n + n n from c12), c14 as (select n + n n from c13), c15 as (select n + n n from c14),
c16 as (select n + n n from c15), c17 as (select n + n n from c16), c18 as (select n + n n from c17),
c19 as (select n + n n from c18), c20 as (select n + n n from c19), c21 as (select n + n n from c20),
c22 as (select n + n n from c21), c23 as (select n + n n from c22), c24 as (select n + n n from c23),
c25 as (select n + n n from c24), c26 as (select n + n n from c25), c27 as (select n + n n from c26),
c28 as (select n + n n from c27), c29 as (select n + n n from c28), c30 as (select n + n n from c29)
select sum(n) from c30;
