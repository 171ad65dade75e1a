-- Joins on ranges. The tables are large enough for the range index, and have NULLs, NaN and two hot keys.
create table points as
select i id, i % 2 k, if(i % 50 = 7, null, i * 37 % 600) x, if(i % 40 = 3, cast('NaN' as double), i * 37 % 600 / 4) d,
  if(i % 50 = 7, null, date_add(date '2024-01-01', i * 37 % 600)) day, if(i % 50 = 7, null, lpad(i * 37 % 600, 3, '0')) s
from (select 1) one lateral view posexplode(split(space(299), ' ')) t as i, blank;
create table spans as
select i id, i % 2 k, if(i % 60 = 5, null, i * 3) lo, if(i % 90 = 89, null, i * 3 + i % 4) hi
from (select 1) one lateral view posexplode(split(space(199), ' ')) t as i, blank;

-- One range in several spellings, with either table first.
select count(*), sum(p.id * s.id) from points p join spans s on p.x between s.lo and s.hi;
select count(*), sum(p.id * s.id) from spans s, points p where s.hi >= p.x and not p.x < s.lo;
select count(*), sum(p.id * s.id) from points p join spans s on not (p.x < s.lo or p.x > s.hi);
select count(*), sum(p.id * s.id) from points p join spans s on p.x - s.lo >= 0 and s.hi - p.x >= 0;
select count(*), sum(p.id * s.id) from points p join spans s on p.s between lpad(s.lo, 3, '0') and lpad(s.hi, 3, '0');
select count(*), sum(p.id * s.id) from points p join spans s
on p.day between date_add(date '2024-01-01', s.lo) and date_add(date '2024-01-01', s.hi);
select count(*), sum(p.id * s.id) from points p join spans s on cast(p.x as decimal(9, 2)) between s.lo and s.hi;

-- Overlap, likewise.
select count(*), sum(a.id * b.id) from spans a join spans b on a.lo <= b.hi and b.lo <= a.hi;
select count(*), sum(a.id * b.id) from spans a join spans b on greatest(a.lo, b.lo) <= least(a.hi, b.hi);
select count(*), sum(a.id * b.id) from spans a join spans b on a.lo between b.lo and b.hi or b.lo between a.lo and a.hi
where a.hi is not null and b.hi is not null;

-- A band, a range with an open end, and NaN, which is above every number.
select count(*) from points a join points b on abs(a.x - b.x) <= 3;
select count(*) from points a join points b on datediff(a.day, b.day) between 1 and 7;
select count(*) from points p join spans s on p.x >= s.lo and (s.hi is null or p.x <= s.hi);
select count(*) from points a join points b on a.d >= b.d and b.d > 149;

-- A pair that meets several alternatives comes out once. Each count is followed by the same one without an index.
select count(*), sum(p.id * s.id) from points p join spans s on p.x = s.lo or p.x = s.hi or p.id = s.id;
select count(*), sum(p.id * s.id) from points p join spans s on if(p.x = s.lo or p.x = s.hi or p.id = s.id, 1, 0) + 1 = 2;
select count(*), count(s.id) from points p left join spans s on p.x in (s.lo, s.hi);
select count(*), count(s.id) from points p left join spans s on if(p.x in (s.lo, s.hi), 1, 0) + 1 = 2;

-- Every kind of join, beside a key.
select count(*), count(p.id), count(s.id) from points p left join spans s on p.k = s.k and p.x between s.lo and s.hi;
select count(*), count(p.id), count(s.id) from points p right join spans s on p.k = s.k and p.x between s.lo and s.hi;
select count(*), count(p.id), count(s.id) from points p full join spans s on p.k = s.k and p.x between s.lo and s.hi;
select count(*) from points p left semi join spans s on p.k = s.k and p.x between s.lo and s.hi;
select /*+ STREAMTABLE(s) */ count(*) from points p left semi join spans s on p.k = s.k and p.x between s.lo and s.hi;
select count(*) from points p where not exists (select 1 from spans s where p.k = s.k and p.x between s.lo and s.hi);
select has_higher, count(*) from (select exists (select 1 from points b where b.x > a.x + 9) has_higher from points a) t
group by has_higher order by has_higher;

-- A table that a range connects is joined before one that nothing does.
explain select a.id, b.id from points a, points b, spans s where a.x between s.lo and s.hi and b.x between s.lo and s.hi;

-- What can fail sees just the pairs that the terms before it let through.
select count(*) from points p join spans s on p.x > s.lo and 1000 div (p.x - s.lo) > 400;
select count(*) from points p join spans s on p.x > s.lo and s.id > 0 and p.x < s.lo + 1000 div s.id;
select count(*) from points p join spans s on 1000 div (p.x - s.lo) > 400 and p.x > s.lo;

-- A random term is drawn once for a pair: each row comes out, and either paired or alone.
select count(*), max(pairs > 0 and total > pairs) from (
  select p.id, count(*) total, count(s.id) pairs from points p left join spans s on p.x between s.lo and s.hi and rand() < 0.5
  group by p.id
) t;
