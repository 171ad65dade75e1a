-- A value must not split its row, nor shift the columns after it.
create table notes (id int, body string) stored as orc;
insert into notes values (1, 'two\nlines'), (2, 'a\ttab');
select transform(id, body) using 'cat' from notes where id = 1;
select transform(body, id) using 'cat' from notes where id = 2;

-- A tab is meant in the last argument, and where the query spells it out.
select transform(id, body) using 'cut -f 3' as word from notes where id = 2;
select transform(concat_ws('\t', 'x', body), id) using 'cut -f 4' as id from notes where id = 2;

set hive.transform.escape.input=true;
select id, length(body) from (select transform(body, id) using 'cat' as body, id from notes) t order by id;
set hive.transform.escape.input=false;

-- A BINARY goes and comes as its bytes.
select transform(binary('hive')) using 'tr a-z A-Z' as (shout binary);

-- A script knows the file that its rows come from, and its task.
create table hits (n int) partitioned by (day string);
insert into hits partition (day='mon') values (1);
insert into hits partition (day='tue') values (2);
select n, regexp_extract(file, 'day=(\\w+)') day, file = old_name, is_map, attempt rlike '^attempt_\\w+_m_\\d{6}_\\d$'
from (
  select transform(n)
  using 'sh -c "read n && echo $n $mapreduce_map_input_file $map_input_file $mapred_task_is_map $mapred_task_id"'
  as n, file, old_name, is_map, attempt row format delimited fields terminated by ' '
  from hits
) t order by n;

-- A script that does not ask runs once for a task, however many files that reads.
-- varies
select transform(n) using 'awk "END { print NR }"' as lines from hits;
