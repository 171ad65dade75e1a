-- TRANSFORM: rows through a program.
create table words (id int, word string);
insert into words values (1, 'ant'), (2, null), (3, 'cow');

select * from (select transform(id, word) using 'tr a-z A-Z' as (id int, word string) from words) t order by id;

-- With no AS, `key` is the first field and `value` the rest of the line.
select key, length(value) from (select transform(id, id, id) using 'cat' from words) t order by key;

-- Nested values go as JSON.
select transform(array(id, 2), map('k', word), if(id = 2, null, array(id))) using 'cat' as a, m, missing
from words where id = 2;

-- A reducer's script sees each key's rows together.
select * from (
  from (from words select length(word) size cluster by size) sizes
  reduce size using 'uniq' as size
) t order by size;

select transform(id) using "sh -c 'echo out of luck >&2; exit 3'" from words;
