-- One set of settings for fast queries on one machine: skep -i jobs/conf/tuned.hql

set hive.cbo.enable=true;

-- A local disk does not mind a few small files.
set hive.merge.mapfiles=false;
