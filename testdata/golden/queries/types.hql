-- Each type through a text table and back, and how the types meet in expressions.
create table every (
  t tinyint, s smallint, i int, b bigint, f float, d double, n decimal(6,2), ok boolean, c char(4), v varchar(4),
  raw binary, day date, moment timestamp, a array<int>, m map<string,double>, st struct<Width:int,Unit:string>
);
insert into every select 127, -32768, 2147483647, 9223372036854775807, 0.1, 1e7, 12.345, true, 'ab', 'abcdef',
  cast('bytes' as binary), '2024-02-29', '2024-02-29 23:59:59.120', array(1, null), map('k', 0.5),
  named_struct('width', 3, 'unit', 'cm');
insert into every (t) values (tinyint(300));
select * from every order by t;

-- Integers wrap, a decimal that does not fit is NULL, and a string counts as a double.
select t + 1Y, t + 1, i + 1, b + 1, 7 / 2, 7 div 2, '3' * 2, n * n, n / 7, cast(n * 1000 as decimal(6,2))
from every where ok;

-- CHAR ignores its padding; VARCHAR does not.
select c = 'ab  ', length(c), cast('ab ' as varchar(4)) = 'ab', concat(c, v), length(raw) from every where ok;

select day + interval '1' year, moment + interval '0 00:00:00.88' day to second, moment - day, day < moment
from every where ok;
select st.WIDTH, a[1], a[9], m['k'], m['none'] from every where ok;

-- A NULL inside a struct or an array is neither the least value nor the greatest.
select min(named_struct('x', x)), max(named_struct('x', x)), min(array(0, x)) from (select explode(array(2, null, 1)) x) t;
