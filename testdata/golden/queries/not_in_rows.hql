-- NOT IN on several columns keeps a row only if each of the subquery's rows is known to differ in some column.
create table asked (a int, b string);
insert into asked values (1, 'x'), (1, 'y'), (2, 'x'), (3, 'z'), (1, null), (4, null), (null, 'x'), (null, 'w'), (null, null);
create table listed (g int, a int, b string);
insert into listed values (1, 1, 'x'), (2, 1, 'x'), (2, 2, null), (3, null, 'z'), (4, null, null);

select * from asked where (a, b) not in (select a, b from listed where g = 0) order by a, b;
select * from asked where (a, b) not in (select a, b from listed where g = 1) order by a, b;
select * from asked where (a, b) not in (select a, b from listed where g = 2) order by a, b;
select * from asked where (a, b) not in (select a, b from listed where g = 3) order by a, b;
select * from asked where (a, b) not in (select a, b from listed where g = 4) order by a, b;
select a, b, (a, b) not in (select a, b from listed where g = 2) from asked order by a, b;
select * from asked t where (a, b) not in (select l.a, l.b from listed l where l.g = t.a) order by a, b;
select a, b, (a, b) in (select l.a, l.b from listed l where l.g < t.a + 1) from asked t order by a, b;
explain select * from asked where (a, b) not in (select a, b from listed);

-- Enough rows for the index. Each count is followed by the same question in plain words.
create table many as
select i % 2 g, if(i % 31 = 0, null, i * 7 % 400) a, if(i % 31 = 9, null, i * 11 % 500) b
from (select 1) one lateral view posexplode(split(space(299), ' ')) t as i, blank;
select count(*) from many where (a, b) not in (select b, a + 1 from many where a + b > 0 or g = 1 and a > 0);
select count(*) from (
  select t.a, t.b from many t, many u where u.a + u.b > 0 or u.g = 1 and u.a > 0
  group by t.a, t.b having min(nvl(t.a <> u.b or t.b <> u.a + 1, false))
) t;
select count(*) from many t where (a, b) not in (select u.b, u.a + 1 from many u where u.g = t.g and u.a + u.b > 0);
select count(*) from (
  select t.a, t.b from many t join many u on t.g = u.g where u.a + u.b > 0
  group by t.a, t.b having min(nvl(t.a <> u.b or t.b <> u.a + 1, false))
) t;
