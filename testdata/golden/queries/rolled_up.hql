-- Grouping sets over enough rows that they are rolled up from the finest groups.
create table sales as
select n, n % 2 a, if(n % 7 = 0, null, concat('k', n % 3)) b, cast(n / 4 as decimal(8, 2)) price
from (select posexplode(split(space(1199), ' ')) as (n, blank)) t;

explain select a, b, count(*), max(price) from sales group by a, b with cube;
select a, b, grouping__id, count(*), count(b), sum(n), avg(price), min(b), max(array(n, a)), round(variance(n), 3)
from sales group by a, b with cube order by 3, 1, 2;
select a, b, count(distinct n % 50), count(distinct b), count(distinct if(a = 0, b, null)), sum(a)
from sales group by rollup (a, b) having a = 1 or a is null order by grouping__id, 1, 2;
select s.a, count(*), sum(t.n) from sales s join sales t on s.n = t.n + 1 group by rollup (s.a) order by 1;
select a, b from sales group by a, b grouping sets (a, b) having b = 'k1';

-- Aggregates that keep their values get each row once for each set.
select a, percentile(n, 0.5), size(collect_set(b)) from sales group by rollup (a) order by 1;

-- The grand total has a row even when there is nothing to add up.
select a, count(*), sum(n), count(distinct b) from sales where n < 0 group by cube (a);

-- A set that is listed twice counts once, as in Hive.
select a, grouping__id, count(*) from sales group by a grouping sets (a, (), a, ()) order by 1;
select a, count(*), collect_list(b) from sales where n < 0 group by a grouping sets ((), a, ());
