-- Percentiles and DISTINCT over frames that grow or slide.
create table readings as
select stack(8, 1, 4, 2, 1, 3, null, 4, 4, 5, 9, 6, 2, 7, 2, 12, 7) as (id, x);

select id, x, percentile(x, 0.5) over (order by id), percentile(distinct x, 0.5) over (order by id),
  percentile(x, array(0, 0.25, 1)) over (order by id rows between 2 preceding and 1 following),
  percentile_approx(x, 0.75) over (order by id range between 2 preceding and 1 preceding)
from readings order by id;

select id, x, count(distinct x) over w, sum(distinct x) over w, avg(distinct x / 2) over w, collect_set(x) over w
from readings window w as (order by id rows between 3 preceding and current row) order by id;

-- Frames that are wider than a block of rows. Each holds 5,000 neighbouring numbers, and so all 700 remainders.
select count(*), min(kinds), max(kinds), min(total), max(total), min(n - median), max(n - median) from (
  select n, count(distinct n % 700) over w kinds, sum(distinct n % 700) over w total, percentile(n, 0.5) over w median
  from (select posexplode(split(space(11999), ' ')) as (n, blank)) t
  window w as (order by n rows between 4999 preceding and current row)
) t where n >= 4999;
