-- Under a LIMIT that takes groups in the order of their keys, rows with later keys are dropped before they are grouped.
create table t stored as parquet as
select n, n * 7919 % 1000 k, if(n % 11 = 0, null, concat('a rather long name ', n * 31 % 7)) s
from (select posexplode(split(space(13999), ' ')) as (n, blank)) numbers;

explain select k, count(*) from t group by k order by k limit 3;
select k, count(*), sum(n) from t group by k order by k limit 3;
select k, count(*), count(distinct s) from t group by k order by k desc limit 2, 2;

-- The order of the keys is that of the ORDER BY, NULLs included.
select k, s, count(*) from t group by k, s order by s, k desc limit 3;
select k, s, count(*) from t group by k, s order by s nulls last, k desc limit 3;

-- Only the keys before the first aggregate bound the rows.
explain select k, s, max(n) m from t group by k, s order by k, m desc, s limit 3;
select k, s, max(n) m from t group by k, s order by k, m desc, s limit 3;

-- Nothing is dropped where HAVING or an aggregate decides which groups come first.
select k, sum(n) from t group by k having sum(n) > 104900 order by k limit 3;
select k, sum(n) total from t group by k order by total desc, k limit 3;

-- Where groups are hashed, any will do for a LIMIT alone. They are sorted, so that only whole ones get out.
set skep.groupby.hash.min.input=1;
select count(*), min(rows_in_group) from (select k, count(*) rows_in_group from t group by k limit 5) few;
explain select k, count(*) from t group by k limit 5;
