-- Aggregate functions, by group and over no rows.
create table orders (shop string, item string, units int, price decimal(6,2), weight double);
insert into orders values
  ('north', 'tea', 2, 3.50, 0.25), ('north', 'jam', 1, 4.25, 0.5), ('north', 'tea', 5, null, 1.25),
  ('south', 'rye', null, 0.99, 2.0), ('south', null, 3, 1.00, null), ('west', null, null, null, null);

select shop, count(*), count(units, price), sum(units), sum(price), avg(price), min(item), max(weight)
from orders group by shop order by shop;

select count(*), sum(units), avg(price), max(item), collect_list(item), percentile(units, 0.5), var_samp(units)
from orders where units > 100;

-- The row with the most units, through the order of structs.
select shop, max(struct(units, item)), sort_array(collect_list(item)), sort_array(collect_set(item))
from orders group by shop order by shop;

select round(stddev_samp(units), 6), round(covar_pop(units, weight), 6), corr(units, weight),
  round(regr_slope(weight, units), 6), regr_count(weight, units), percentile(units, array(0.25, 0.5))
from orders;

-- A string that is not a number counts as 0 in a sum, and is left out of a mean or a variance.
select sum(item), avg(item), variance(item) from orders;

-- A decimal sum with more than 38 digits is an error.
select sum(cast('90000000000000000000000000000000000000' as decimal(38,0))) from orders;

-- Ties between bins are broken as in Hive.
select histogram_numeric(x, 5), percentile_approx(x, array(0.25, 0.9), 6)
from (select pmod(p * p * 7 + 3, 101) x from (select posexplode(split(space(60), ' ')) as (p, v)) a) t;
