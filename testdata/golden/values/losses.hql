-- Reading reports what the declared type cuts or rounds, in text and in columnar files alike.
create table wide_text (code string, price decimal(6,3), id bigint, seen timestamp);
insert into wide_text values ('abcd', 1.005, 9007199254740993, '2024-01-02 03:04:05'), ('ab  ', 1.5, 7, '2024-01-02');
create table wide_orc stored as orc as select * from wide_text;
create external table narrow_text (code varchar(3), price decimal(6,2), id bigint, seen timestamp)
  location '${hiveconf:hive.metastore.warehouse.dir}/wide_text';
create external table narrow_orc (code varchar(3), price decimal(6,2), id double, seen date) stored as orc
  location '${hiveconf:hive.metastore.warehouse.dir}/wide_orc';
select length(code), price from narrow_text order by price;
select price, id, seen from narrow_orc order by price;

-- INSERT reports the nested values that delimited text gives back as others.
create table nested (a array<array<string>>, m map<string,string>, s struct<only:int>);
insert into nested select array(array('x', ''), array('y')), map('k', ''), named_struct('only', 1);
insert into nested select array(array('')), map('k', '\\N'), named_struct('only', int(null));
select * from nested order by size(a);

-- A long DECIMAL compares exactly with a string of digits.
create table ids (id decimal(38,0));
create table texts (id string);
insert into ids values (12345678901234567890), (99999999999999999999999999999999999998), (-2);
insert into texts values ('12345678901234567890.0'), ('12345678901234567891'), ('12345678901234567889.5'),
  ('12345678901234567890.4'), ('99999999999999999999999999999999999999'), (' -2e0 '), ('-1.5'), ('-2.4'), ('1e99'), ('x');
select a.id, b.id from ids a join texts b on a.id = b.id order by 1;
select a.id, count(if(b.id < a.id, 1, null)) below, count(if(b.id > a.id, 1, null)) above
from ids a, texts b group by a.id order by 1;

-- Keys that overflow the other side's scale match nothing, and leave the rest in order.
create table fine (id decimal(38,20));
insert into fine values (-2), (7);
select a.id, b.id from ids a left join fine b on a.id = b.id order by 1;

-- The edge of a RANGE frame over doubles is the sum of the value and the offset.
select x, count(*) over (order by x range between current row and 1 following)
from (select explode(array(1.2D, 2.2D)) x) t order by x;
