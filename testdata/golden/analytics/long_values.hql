-- Arrays, maps and strings that are used after a lateral view, in short rows and long ones.
create table lists as
select size, sort_array(collect_list(n * 2)) items, str_to_map(concat_ws(',', collect_list(concat(n, ':', n % 5)))) codes,
  repeat('aé', size) text
from (select explode(array(3, 400, 2, 1500)) size) s
join (select posexplode(split(space(1499), ' ')) as (n, blank)) t on n < size
group by size;

select size, count(*), sum(items[p + 1] - item), sum(size(items)), count(if(array_contains(items, p), 1, null)),
  sum(cast(codes[cast(item as string)] as int)), max(size(map_keys(codes)))
from lists lateral view posexplode(items) e as p, item group by size order by size;

select size, count(*), max(length(text)), count(if(substr(text, p + 1, 1) = 'é', 1, null)), max(substr(text, -p, 3))
from lists lateral view posexplode(split(text, '')) e as p, letter where p < 2 * size group by size order by size;

-- Through a filter and a second lateral view, and with the array itself in the result.
select size, p, step, items[p + step] from lists
lateral view posexplode(items) e as p, item lateral view explode(array(-1, 1)) s as step
where item = items[size(items) - 1] order by size, step;
select p, items from lists lateral view posexplode(items) e as p, item where size(items) < 4 and items[p + 1] is null
order by p;

-- What no row reaches does not fail.
select count(if(p < 0, assert_true(size(items) = 0), null)), count(if(p < 0, 'a' rlike concat(text, '('), null))
from lists lateral view posexplode(items) e as p, item;
