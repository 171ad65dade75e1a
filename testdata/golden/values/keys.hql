-- Buckets hold when a key reads back as another value. The replays run these queries as bucket joins too.
create table codes as select concat(chr(65 + int(n / 26)), chr(65 + n % 26)) k, n - 300 n
from (select posexplode(split(space(675), ' ')) as (n, blank)) t;

create table a (k string) clustered by (k) sorted by (k) into 4 buckets row format delimited null defined as 'NA';
insert into a select k from codes union all select k from codes union all select null;
select count(*) from a join a b on a.k = b.k;
select count(*) from a join a b on a.k <=> b.k;
select count(*) from a tablesample (bucket 1 out of 4) where k is null;

create table numbers (n int) clustered by (n) sorted by (n desc) into 3 buckets row format delimited null defined as '-1';
insert into numbers select n from codes union all select null;
select count(*), count(a.n) from numbers a join numbers b on a.n <=> b.n;

create table fixed (k char(2)) clustered by (k) sorted by (k) into 2 buckets row format delimited null defined as 'NA';
insert into fixed select k from codes union all select null;
select count(*), count(a.k) from fixed a join fixed b on a.k <=> b.k;

-- CSV reads NULL back as ''.
create table csv (k string, n string) clustered by (k) sorted by (k desc, n) into 2 buckets
row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde';
insert into csv values ('a', '1'), ('', '2'), (null, '1'), ('', '3'), (null, '4');
select count(*) from csv a join csv b on a.k = b.k and a.n = b.n;

-- Two scans are not the same work if their properties differ.
create table t (a string);
insert into t values ('x,y');
select max(a) from t union all select max(a) from t('field.delim'=',') union all select max(a) from t('serialization.null.format'='x,y');

set hive.optimize.bucketmapjoin=true;
set hive.optimize.bucketmapjoin.sortedmerge=true;
explain select count(*) from a join a b on a.k = b.k;
explain select count(*) from csv a join csv b on a.k = b.k and a.n = b.n;

-- The first version of the hash takes a TIMESTAMP in the local zone, and so do its buckets.
set hive.local.time.zone=America/Los_Angeles;
create table times (at timestamp) clustered by (at) sorted by (at) into 7 buckets;
create table later like times;
insert into times select timestamp(n * 86400000L) from codes;
select count(*) from times where pmod(hash(at) & 2147483647, 7) != int(regexp_extract(input__file__name, '([0-9]+)_0$', 1));
select count(*) from times where at = timestamp '1970-01-02 00:00:00';
set hive.local.time.zone=Asia/Tokyo;
insert into later select * from times;
select count(*) from times where at = timestamp '1970-01-02 00:00:00';
select count(*) from times join later on times.at = later.at;
select sum(n) from (select count(*) n from times tablesample (bucket 1 out of 7)
  union all select -count(*) from later tablesample (bucket 1 out of 7)) t;
