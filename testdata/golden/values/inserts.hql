-- A number that does not fit its column fails the INSERT, whatever its type.
create table sources as select 3000000000 big, 1e10 huge, 123.456 exact, '3000000000' digits, double('NaN') nan, 1e39 vast;
create table i (a int);
create table d (a decimal(4,2));
create table f (a float);
create table v (a varchar(4));
insert into i select big from sources;
insert into i select huge from sources;
insert into i select nan from sources;
insert into i select exact * big from sources;
insert into i select digits from sources;
insert into i select timestamp '2100-01-01 00:00:00';
insert into d select big from sources;
insert into d select huge from sources;
insert into d select exact from sources;
insert into d select digits from sources;
insert into d select 99.995;
insert into f select vast from sources;
insert into v select big from sources;
insert into i values (1), (2147483648);
insert into i values ('-1e10');
insert into f values ('1e39');
create table b (a bigint);
insert into b values (9223372036854775808);
insert into b values (9.223372036854775807e18);
insert into b values ('-9223372036854775809');
create table defaulted (a tinyint, b int);
insert into defaulted (a) select 128;
-- Nothing is written, not even by the branches that fit.
from sources insert into b select big insert into i select big;
select count(*) from (select a from i union all select a from d union all select a from b) t;

-- The ends of a range fit. CAST and arithmetic wrap, as in Hive.
insert into b values (-9.223372036854775808e18), ('9223372036854775807');
insert into i values (2147483647L), (-2147483648.0), (2147483647D), (2147483647 + 1);
insert into i select cast(big as int) from sources;
insert into i select big from sources where big < 5;
insert into i select if(big < 5, big, null) from sources;
select * from i order by a;
select * from b order by a;

-- Inside arrays, maps and structs too, but not under a NULL.
create table nested (a array<tinyint>, m map<int,smallint>, s struct<x:int>);
insert into nested (a) select array(1, 300);
insert into nested (m) select map(1, big) from sources;
insert into nested (s) select named_struct('x', big) from sources;
insert into nested select nullif(array(300), array(300)), null, nullif(struct(big), struct(big)) from sources;
insert into nested (m) select map(1.25, 1, 1.5, 2);
select * from nested order by m[1];

-- Any other loss is reported, with the first value and a count.
create table lossy (i int, d decimal(4,2), f float, g double, v varchar(3), c char(2), day date, at timestamp, b boolean);
insert into lossy values
  ('1.5', '1.005', '0.123456789', '9007199254740993', 'abcdef', 'abc', '2024-01-02 10:00:00', '2024-01-02 10:00:00 CET', 'N'),
  ('n/a', 'n/a', 'n/a', 'n/a', 'abcdef', 'ab   ', '2024-02-30', '2024-01-02 25:00:00', 'no'),
  (2.5, 1.005D, 16777217, 9007199254740993, 1.25, null, timestamp '2024-01-02 10:00:00', date '2024-01-02', 2);
select * from lossy order by i;
insert into i select x / 2 from (select explode(array(1, 2, 3, 5, null)) x) t;
insert into v select 'a constant' from (select explode(array(1, 2, 3)) x) t;
insert into f values (2147483647);
-- These lose nothing.
insert overwrite table lossy values
  (' 01 ', '1.500', '0.1', '0.30000000000000004', 'abc', 'a', '2024-1-2 00:00:00', '2024-01-02T03:04', 'TRUE'),
  ('2.0', '150e-2', 0.1D, 0.1, 123, 12, timestamp '2024-01-02 00:00:00', '2024-01-02 03:04:05 PM', 0),
  ('', 0.1D, 0.1, 123456789.12345678, '', '', '', '', '');
select * from lossy order by i;

-- A value that is the table's text for NULL reads back as NULL.
create table countries (code string, people int) row format delimited null defined as 'NA';
insert into countries values ('NA', 3), ('NL', 18), ('NA', 4), (null, 0);
select * from countries order by people;
create table escaped (s string) row format delimited fields terminated by ',' escaped by '\\';
insert into escaped values ('\\N');
select * from escaped;
create table lists (a array<string>);
insert into lists select explode(array(array(''), array(string(null)), array('', ''), array('a')));

-- A partition's value converts exactly, or not at all.
create table by_number (x int) partitioned by (p int);
create table by_day (x int) partitioned by (p date);
create table by_name (x int) partitioned by (p varchar(3));
insert into by_number select 1, '1.5';
insert into by_number select 1, 'x';
insert into by_number select 1, exact from sources;
insert into by_number values (1, 3000000000);
insert into by_day select 1, '2024-02-30';
insert into by_day select 1, timestamp '2024-02-03 10:00:00';
insert into by_name select 1, digits from sources;
insert into by_number partition (p='1.5') values (1);
insert into by_number values (1, '01'), (2, 1.0), (3, null), (4, ''), (5, '__HIVE_DEFAULT_PARTITION__');
select * from by_number order by x;

-- Each value of a list draws its own random number.
select count(distinct r) from (select explode(array(col1, col2)) r from (values (rand(), rand()), (rand(), rand())) v) t;
