-- One statement for each way in which rows get from task to task.
set mapred.reduce.tasks=2;
-- Four splits on either engine, so that the LIMIT below reads the same rows.
set mapred.max.split.size=220000;
add file gate.sh;
create table clicks as
select n, n % 100 as page, concat('visitor-', n % 7919) as visitor
from (select posexplode(split(space(39999), ' ')) as (n, blank)) numbers;

-- A script in the reducers. A worker that is killed here has already written a part of the shuffle.
select count(*), sum(n)
from (select transform(n) using 'gate.sh' as (n int) from (select n from clicks cluster by n) shuffled) copied;

create table pages (visitors bigint) partitioned by (page int);
set hive.exec.dynamic.partition.mode=nonstrict;
insert overwrite table pages partition (page)
select count(distinct visitor), page from clicks where page < 3 group by page;
select /*+ MAPJOIN(p) */ c.visitor, p.visitors from clicks c join pages p on c.page = p.page order by 1, 2;
select n from clicks limit 3;

-- The map join does not fit, so its round runs again without it.
set hive.mapjoin.localtask.max.memory.usage=0;
select /*+ MAPJOIN(p) */ c.n, p.visitors from clicks c join pages p on c.n = p.page;

-- A task's error comes back in its own words.
set hive.cli.errors.ignore=true;
select assert_true(n < 39999) from clicks where n > 39990;
select transform(n) using 'sh -c "echo no good >&2; exit 3"' from clicks where n = 5;
select 'the end';
