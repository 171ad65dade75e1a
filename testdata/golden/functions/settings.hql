-- Settings that change what an expression means.
select cast(90 as timestamp), 1 / 3;
set hive.int.timestamp.conversion.in.seconds=true;
set hive.compat=latest;
select cast(90 as timestamp), 1 / 3;

-- The present is in the local zone, and Unix time is in UTC.
set hive.local.time.zone=Asia/Shanghai;
set hive.test.currenttimestamp=2024-02-29 07:00:00;
select current_date, current_timestamp, from_unixtime(unix_timestamp());
select hash(timestamp '1970-01-01 08:00:00');
