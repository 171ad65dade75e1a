-- Joins in the mappers whenever one side is small.
set hive.auto.convert.join=true;
set hive.mapjoin.smalltable.filesize=25000000;
set hive.mapjoin.cache.numrows=25000;
set hive.mapjoin.localtask.max.memory.usage=0.90;
set hive.mapjoin.followby.gby.localtask.max.memory.usage=0.53;
