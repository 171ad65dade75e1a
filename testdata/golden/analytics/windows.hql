-- Window functions over every kind of frame.
create table readings (site string, dated date, taken timestamp, level int, cost decimal(6,2));
insert into readings values
  ('east', '2024-03-01', '2024-03-01 08:00:00', 4, 1.50),
  ('east', '2024-03-02', '2024-03-01 08:00:30', 4, 2.25),
  ('east', '2024-03-05', '2024-03-01 08:01:01', null, 4.00),
  ('east', '2024-03-06', '2024-03-01 08:05:00', 9, null),
  ('west', '2024-03-01', '2024-03-01 09:00:00', 7, 0.10),
  ('west', null, null, 2, 0.20);

-- Ranks, with ties and NULL.
select site, dated, row_number() over (partition by site order by level, dated), rank() over w, dense_rank() over w,
  percent_rank() over w, cume_dist() over w, ntile(3) over (partition by site order by level, dated)
from readings window w as (partition by site order by level) order by site, dated;

-- The default frame runs to the last tie, or with no ORDER BY over the whole partition.
select site, dated, sum(cost) over (partition by site order by level), avg(cost) over (partition by site),
  count(distinct level) over (partition by site), count(*) over ()
from readings order by site, dated;

-- Sliding rows, and other rows' values.
select site, dated,
  max(level) over (partition by site order by dated rows between 1 preceding and 1 following),
  collect_list(level) over (partition by site order by dated rows between 2 preceding and 1 preceding),
  last_value(level, true) over (partition by site order by dated),
  lag(level, 1, -1) over (partition by site order by dated), lead(cost, 2) over (partition by site order by dated)
from readings order by site, dated;

-- RANGE counts days in a DATE and seconds in a TIMESTAMP. A frame that ends at `n PRECEDING` leaves out distance n.
select site, dated,
  count(*) over (partition by site order by dated range between 3 preceding and current row),
  count(*) over (partition by site order by dated desc range between 1 preceding and 3 following),
  count(*) over (partition by site order by taken range between 30 preceding and 30 following),
  count(*) over (partition by site order by dated range between 4 preceding and 1 preceding),
  count(*) over (partition by site order by dated range between 1 following and 4 following)
from readings order by site, dated;

-- The distance between decimals is exact: 4.00 is more than 2 from 1.50.
select cost, count(*) over (order by cost range 2 preceding) from readings where site = 'east' order by cost;
