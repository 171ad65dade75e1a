-- Joins tables that are bucketed on the key one bucket at a time, with a hash table and no shuffle.
set hive.optimize.bucketmapjoin=true;
