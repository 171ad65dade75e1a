-- A DECIMAL is held in 64 bits up to 18 digits, and in 128 beyond. Nothing shows which.
create table t (id int, small decimal(8,2), narrow decimal(18,2), wide decimal(19,2));
insert into t values
  (1, 999999.99, 9999999999999999.99, 99999999999999999.99),
  (2, -999999.99, -9999999999999999.99, -99999999999999999.99),
  (3, 1.50, 1.50, 1.50),
  (4, -0.05, 0, -0.05),
  (5, null, null, null),
  (6, 999999.99, 9999999999999999.99, 9999999999999999.99);
select * from t order by wide, id;

-- Results on either side of the boundary.
select id, small + small, small * small, narrow + narrow, narrow - wide, wide - small, narrow * narrow, wide * narrow
from t order by id;
select id, small / 7, narrow / small, wide / narrow, wide % small, pmod(narrow, 7.5), -narrow, abs(wide), sign(narrow)
from t order by id;
select id, round(narrow), round(narrow, 3), round(wide, -1), bround(narrow, 1), floor(narrow), ceil(wide), trunc(narrow, 1)
from t order by id;
select id, cast(wide as decimal(18,2)), cast(narrow as decimal(19,3)), cast(narrow as decimal(18,3)),
  cast(wide as decimal(18,0)), cast(narrow as bigint), cast(narrow as int), cast(narrow as double), cast(narrow as string)
from t order by id;
select cast(999999999999999999 as decimal(18,0)), cast(1000000000000000000 as decimal(18,0)),
  cast(9223372036854775807 as decimal(19,0)) + 1, cast('999999999999999999.5' as decimal(18,0)),
  cast('999999999999999999.5' as decimal(19,0));

-- Equal values are equal, and hash alike, in both widths.
select id, narrow = wide, small < wide, narrow = '9999999999999999.99', narrow in (1.5, 0, 2, 3, 99999999999999999.99),
  hash(small), hash(narrow), hash(wide), murmur_hash(narrow), murmur_hash(wide)
from t order by id;
select a.id, b.id from t a join t b on a.narrow = b.wide order by a.id, b.id;
select v, count(*) from (select narrow v from t union all select wide from t) u group by v order by v;
select id, array(small, narrow), map(narrow, wide), coalesce(narrow, wide, 7), greatest(small, wide) from t order by id;
select id, count(*) over (order by narrow range between 2 preceding and current row) from t order by id;

-- Twelve of the largest narrow value pass the range of 64 bits.
select sum(small), avg(small), sum(narrow), avg(narrow), min(narrow), sum(wide), max(wide)
from t lateral view explode(array(1, 2, 3, 4, 5, 6)) copies as n where id != 2;

-- What a column cannot hold.
insert into t select id, small, wide, wide from t where id = 1;
create table tenths (n decimal(18,1));
insert into tenths select narrow from t where id = 4 union all select small from t where id = 4;

-- Files, their bounds, and a column that changes its width.
create table p stored as parquet as select * from t;
create table o stored as orc tblproperties ('orc.bloom.filter.columns'='narrow') as select * from t;
select * from p where narrow = 1.5 union all select * from o where narrow = 1.5;
select min(narrow), max(narrow), min(wide), max(wide) from p;
alter table p change narrow narrow decimal(19,2);
alter table o change narrow narrow decimal(19,2);
select min(narrow), max(narrow) from p;
select id, narrow from o where narrow > 1 order by id;
alter table p change wide wide decimal(18,2);
select id, wide from p order by id;
