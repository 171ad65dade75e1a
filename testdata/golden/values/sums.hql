-- A sum that does not fit is an error. Only the total counts, not what it comes to on the way.
create table n (g int, at int, x bigint, d decimal(38,2));
insert into n values (1, 1, 9223372036854775807, 900000000000000000000000000000000000), (2, 1, 9223372036854775807, 1);
insert into n values (1, 2, 9223372036854775806, 800000000000000000000000000000000000), (2, 2, 1, 999999999999999999999999999999999999);
insert into n values (1, 3, -9223372036854775805, -700000000000000000000000000000000001), (3, 1, null, null);
insert into n values (1, 4, -9223372036854775804, -600000000000000000000000000000000000);

select sum(x), sum(distinct x), sum(d), sum(distinct d), avg(d), count(distinct at) from n where g = 1;
select g, sum(x), sum(d) from n where g != 2 group by g order by g;
select at, sum(x) over (), sum(d) over (), sum(x) over (order by at rows between 3 preceding and 3 following)
from n where g = 1 order by at;

select sum(x) from n where g = 2;
select sum(distinct x) from n where g = 2;
select g, sum(x) from n group by g;
select sum(x) over (order by at) from n where g = 1;
select sum(d) from n where g = 2;
select sum(-x - 1) from n where g = 2;

-- A mean always fits, and a wider type holds the sum.
select avg(d), sum(cast(x as decimal(38,0))) from n where g = 2;
select avg(x) from n where g = 1;
-- A string that is no number is no part of a mean.
select avg(s), sum(s) from (select explode(array('10', 'n/a', '20')) s) t;
