-- Rewrites that need no large table.
source testdata/shop.hql;

-- A scalar subquery runs first, and is a constant from then on: also if it is NULL, or an array.
explain select id from clicks where ds = (select max(ds) from clicks);
select id from clicks where ds = (select max(ds) from clicks) order by id;
select count(*) from clicks where page <> (select max(page) from pages where title = 'none');
select title from pages cross join (select collect_set(page) wanted from goals) g where array_contains(wanted, page)
order by title;

-- It is no constant above a join that pads it.
select title, most from pages p
left join (select page, most from goals cross join (select max(goal) most from goals) m) g on p.page = g.page
order by title, most;

-- A later join drops the padded rows, so the outer join is an inner one. A null-safe key keeps them.
explain select title, region from pages p left join clicks c on p.page = c.page join regions r on r.province = c.province;
select title, count(*) from pages p left join clicks c on p.page = c.page join regions r on r.province = c.province
group by title order by title;
select title, count(*) from pages p left join goals g on p.page = g.page join clicks c on c.page <=> g.page
group by title order by title;

-- Each grouping set comes from the next finer one.
explain select ds, page, province, count(*), avg(id) from clicks group by ds, page, province with rollup;
select ds, page, province, count(*), avg(id), grouping__id from clicks where id > 4 group by ds, page, province with rollup
order by grouping__id, ds, page, province;

-- Windows share a shuffle if one order serves them all.
explain select id, sum(id) over (partition by page), rank() over (partition by page, province order by id desc) from clicks;
select id, sum(id) over (partition by page), rank() over (partition by page, province order by id desc) from clicks order by id;
explain select id, rank() over (partition by page order by id), rank() over (partition by page order by visitor) from clicks;

-- Aggregations of the same rows by the same keys are one, with the calls of both.
explain select a.page, n, total from (select page, count(*) n from clicks group by page) a
join (select page, sum(id) total from clicks group by page) b on a.page = b.page;
select a.page, n, total from (select page, count(*) n from clicks group by page) a
join (select page, sum(id) total from clicks group by page) b on a.page = b.page order by a.page;

-- What is joined with no rows is not read, and is still counted.
explain select count(*) from clicks c join (select * from pages where 1 = 0) p on p.page = c.page;
select count(*) from clicks c join (select * from pages where 1 = 0) p on p.page = c.page;
