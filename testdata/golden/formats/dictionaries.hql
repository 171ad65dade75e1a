-- Work on a value of a dictionary is done once for all its rows. Each query gives the same row for all three formats.
create table plain as
select n, if(n % 5 = 0, null, concat('https://shop.example/page/', n % 6)) url, array(n, n % 3) pair
from (select posexplode(split(space(29999), ' ')) as (n, blank)) numbers;
create table in_orc stored as orc as select * from plain;
create table in_parquet stored as parquet as select * from plain;
create view pages as
select 'text' format, * from plain union all select 'orc', * from in_orc union all select 'parquet', * from in_parquet;

select format, count(distinct upper(url)), sum(int(regexp_extract(url, '(\\d+)$'))), count(nvl(reverse(url), null))
from pages group by format order by format;
select format, url, count(*) from pages where nvl(url, '/4') like '%/4' group by format, url order by format, url;

-- No value of the dictionary passes, or only NULL does.
select format, count(*) from pages where url like '%/7' group by format;
select format, count(*) from pages where url like '%/7' or url is null group by format order by format;

-- Where few rows pass, chunks grow past a batch, also for a column that is decoded whole.
select format, count(*), sum(pair[0]), sum(pair[1]) from pages where n % 1000 = 7 group by format order by format;

-- A warning still counts every row.
create table short (url varchar(26));
insert into short select url from in_parquet;
