-- GROUP BY with and without map-side aggregation, and DISTINCT in all its combinations.
source testdata/shop.hql;

explain select province, count(distinct visitor), count(distinct page), count(*), avg(id) from clicks group by province;
select province, count(distinct visitor), count(distinct page), count(*), avg(id) from clicks group by province;

-- One value under several conditions is shuffled once, whether or not a call takes it under none.
explain select ds, count(distinct visitor), count(distinct if(page = 1, visitor, null)) from clicks group by ds;
select ds, count(distinct visitor), count(distinct if(page = 1, visitor, null)) from clicks group by ds;
select province, count(distinct case when page = 2 then visitor end), sum(distinct if(id > 3, null, visitor)),
  count(distinct case when id < 3 then visitor when id > 8 then visitor end), count(distinct if(id > 6, visitor, page)),
  count(distinct province), sort_array(collect_list(id)), percentile(id, 0.5), min(page = 1), max(page = 1)
from clicks group by province;

set hive.map.aggr=false;
explain select province, sum(id), min(ds) from clicks group by province;
select province, sum(id), min(ds) from clicks group by province;

set hive.groupby.skewindata=true;
set mapreduce.job.reduces=3;
explain select count(distinct visitor), sum(distinct page), count(distinct visitor, page), count(*) from clicks;
select count(distinct visitor), sum(distinct page), count(distinct visitor, page), count(*) from clicks;

-- A mapper that gives up after two rows changes no answer.
set hive.map.aggr=true;
set hive.groupby.skewindata=false;
set hive.groupby.mapaggr.checkinterval=2;
select id % 7, count(*), max(visitor) from clicks group by id % 7;
set hive.map.aggr.hash.percentmemory=0;
select ds, count(*), count(distinct province) from clicks group by ds;

-- Keys at the ends of the range, and far apart.
select k, count(*) from (select explode(array(9223372036854775807, -9223372036854775807 - 1, 0, 0, null)) k) t group by k;
