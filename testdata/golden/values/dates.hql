-- A day or a time that does not exist is NULL.
create table texts as select stack(8, '2024-02-29 23:59:59', '2023-02-29 00:00:00', '2024-04-31 00:00:00', '2024-13-01 00:00:00',
  '0000-00-00 00:00:00', '2024-01-01 24:00:00', '2024-01-01 00:60:00', '2024-01-01 00:00:60') as (s);
select s, date(s), timestamp(s), year(s), hour(s), date_add(s, 1), last_day(s), date_format(s, 'd'), unix_timestamp(s)
from texts order by s;
select date '2024-02-30';
select timestamp '2024-01-01 25:00:00';

-- In text files too.
insert overwrite directory '${scratch}/days' select substr(s, 1, 10), s from texts;
create external table days (day date, at timestamp) location '${scratch}/days';
-- varies
select count(day), count(at) from days;

-- And by a pattern.
select from_unixtime(unix_timestamp(s, p)) from (select stack(8, 1, '20240230', 'yyyyMMdd', 2, '2024-02-29', 'yyyyMMdd',
  3, '2023 366', 'yyyy DDD', 4, '13:00 PM', 'hh:mm a', 5, '2024-02-29 13:00', 'yyyy-MM-dd hh:mm', 6, '2024-06-15', 'YYYY-MM-dd',
  7, '00:00:01.123456', 'HH:mm:ss.SSSSSS', 8, '29/2/00', 'd/M/yy') as (n, s, p)) t order by n;

-- A time of day is never dropped, and every year reads back.
select timestamp('2024-01-02 03:04'), timestamp('2024-01-02 03:04:05 PM'), timestamp('2024-01-02 12:04:05 am');
create table far (day date);
insert into far values (date_sub('0001-01-01', 1)), (date_sub('0001-01-01', 400)), (date_add('9999-12-31', 1));
select * from far order by day;

-- A misspelt zone is not taken for UTC.
select from_utc_timestamp('2024-01-01 00:00:00', 'America/NewYork');
