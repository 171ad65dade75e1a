-- One set of settings for fast queries on one machine: skep -i jobs/conf/tuned.hql

-- The tasks share one hash table, which holds only the columns and rows that the query uses. So the "small" table can
-- be far larger than on a cluster. One that outgrows memory falls back to the reduce-side join.
set hive.auto.convert.join=true;
set hive.mapjoin.smalltable.filesize=1000000000;
set hive.mapjoin.cache.numrows=1000000000;

set skep.join.reorder=true;
set skep.join.filter.by.keys=true;
set hive.optimize.bucketmapjoin=true;
set hive.optimize.bucketmapjoin.sortedmerge=true;
set hive.optimize.skewjoin=true;
set hive.optimize.correlation=true;

-- Keys that look distinct in the first 100,000 rows often repeat later, and a long map task sees more repeats.
set hive.map.aggr.hash.min.reduction=1.0;
set mapreduce.input.fileinputformat.split.maxsize=4000000000;

-- Hashing long strings is quicker than sorting them. Without ORDER BY, a large GROUP BY's rows then come in no order.
set skep.groupby.hash.min.input=64000000;

-- A local disk does not mind a few small files.
set hive.merge.mapfiles=false;
