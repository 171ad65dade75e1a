-- The top rows of a wide columnar table are found first, and only their other columns are read.
create table facts (id int, score int, a string, b string, c decimal(7,2), d int, e int, f int, g int, h array<int>)
partitioned by (part int) stored as orc;
set hive.exec.dynamic.partition.mode=nonstrict;
insert into facts partition (part)
select n, if(n % 20000 = 7, null, n * 37 % 5003), concat('a', n % 700), concat('b', n), n / 100, n % 3, n % 5, n % 7, -n, array(n), n % 3
from (select posexplode(split(space(59999), ' ')) as (n, blank)) t;
create table flat stored as parquet as select * from facts;
set hive.cbo.enable=true;
set skep.limit.late.columns.min.input=1;

explain select * from flat where a like '%9' order by id desc limit 3;
select * from flat where a like '%9' order by id desc limit 3;
-- Files have the same offsets, and a key may be NULL or computed.
select * from facts order by score, id limit 5;
select * from facts where part > 0 order by score desc, id limit 2, 3;
select score - id k, a, b, c, d, e, f, g, h, part from facts order by k desc, g + id limit 2;
select *, block__offset__inside__file > 0 from flat order by block__offset__inside__file desc limit 1;
select * from flat where id < 0 order by score limit 3;
select t.b, u.b from (select * from flat order by id limit 2) t join facts u on t.id = u.g order by 1;

-- Too few other columns, too many rows, or a random order.
explain select id, a from flat order by id limit 3;
explain select * from flat order by id limit 100;
explain select * from flat order by rand() limit 3;
