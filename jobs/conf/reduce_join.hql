-- Joins in the reducers, whatever the hints and sizes.
set hive.auto.convert.join=false;
set hive.ignore.mapjoin.hint=true;
