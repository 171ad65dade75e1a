-- A RANGE frame takes in the rows on either edge. A NULL's edges are those of its peers.
create table t as select explode(array(1, 2, 2, 3, 6, null, null)) x;
select x, collect_list(x) over (order by x range between 3 preceding and 1 preceding),
  collect_list(x) over (order by x range between 1 following and 3 following),
  collect_list(x) over (order by x desc range between 1 preceding and 1 preceding),
  count(*) over (order by x range between unbounded preceding and 1 preceding),
  count(*) over (order by x desc range between 2 following and 4 following)
from t order by x;

select x, count(*) over (order by x * 0.5 range between 2 preceding and 1 preceding),
  count(*) over (order by x / 2 range between 1 following and 2 following),
  count(*) over (order by date_add('2024-02-27', x) range between 1 preceding and 1 preceding),
  count(*) over (order by timestamp(x * 500) range between 1 following and 1 following)
from t where x is not null order by x;

select x, count(*) over (order by x range between 1 preceding and 1 preceding)
from (select explode(array(double('-Infinity'), 1D, 2D, double('Infinity'), double('NaN'))) x) t order by x;

select count(*) over (order by string(x) range 7 preceding) from t where x = 6;
