create table a (k int, v int);
create table b (k int, w int);
insert into a values (1, 30), (2, 20), (3, 10);
insert into b values (1, 5), (1, 6), (2, 7);

-- A bare name that both tables have means the one that is a key.
select k, k + 1, count(*), rank() over (order by k desc) from a left join b on a.k = b.k group by a.k having k > 1 order by k;
select k, count(*) from a left join b on a.k = b.k group by b.k order by k;

-- But not inside an aggregate, nor if both are keys.
select sum(k) from a join b on a.k = b.k group by a.k;
select k from a join b on a.k = b.k group by a.k, b.k;

-- A window takes an alias in place of a column that the grouping has used up.
select k, max(w) w, rank() over (order by w desc) from b group by k order by k;
select -k k, rank() over (order by k) r from b group by k order by r;
