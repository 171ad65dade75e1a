-- LIMIT stops tasks early, and keeps rows that cannot win out of the shuffle.
source testdata/shop.hql;

explain select id from clicks limit 2;
select count(*) from (select id from clicks limit 3) t;
explain select id from clicks order by province desc, id limit 1, 3;
select id from clicks order by province desc, id limit 1, 3;
explain select page, id from (select page, id, row_number() over (partition by page order by id desc) place from clicks) t where place <= 2;
select page, id from (select page, id, row_number() over (partition by page order by id desc) place from clicks) t where place <= 2;
select page, id from (select page, id, rank() over (partition by page order by province) place from clicks) t where place = 1;
select id from (select id, dense_rank() over (partition by ds order by province) place from clicks) t where place <= 2;

-- A multi-insert reads its source once.
create table north (id int);
create table views (page bigint, n bigint);
explain from clicks insert into north select id where province = 1 insert into views select page, count(*) group by page;
from clicks insert into north select id where province = 1 insert into views select page, count(*) group by page;
select * from north;
select * from views;
