-- Shuffles every row of a GROUP BY.
set hive.map.aggr=false;
