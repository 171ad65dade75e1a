-- CSV keeps line breaks, and takes any character as a separator or quote.
create table notes (id string, body string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
  with serdeproperties ('separatorChar'='，', 'quoteChar'='þ');
insert into notes values ('1', 'two\nlines，þ'), ('2', 'C:\\dir');
select id, replace(body, '\n', '/') from notes order by id;

-- An export writes values as they are, so a query can quote them itself. Empty lines are no rows.
insert overwrite local directory '${scratch}/export' row format delimited fields terminated by ','
  select 1, '"Bolt, Nut and Co"\n';
create external table firms (id string, name string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
  location '${scratch}/export';
select * from firms;

-- A file without quotes cannot hold a separator.
create table bare (name string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
  with serdeproperties ('quoteChar'='\000');
insert into bare select name from firms;

-- The record delimiter applies to the files that have it. What INSERT writes reads back with or without it.
insert overwrite local directory '${scratch}/records' select '1,first\nsecond~2,plain~';
create external table records (id int, body string) row format delimited fields terminated by ','
  location '${scratch}/records';
set textinputformat.record.delimiter=~;
create table tidy as select id, replace(body, '\n', '/') body from records;
select * from tidy order by id;
insert into tidy values (3, 'a~b');
set textinputformat.record.delimiter=;
select * from tidy order by id;

-- As a table's property, it is written too.
create table letters (id int, body string) tblproperties ('textinputformat.record.delimiter'='\n--\n');
insert into letters values (1, 'Dear Bee,\nhello'), (2, '');
select id, length(body) from letters order by id;

-- A value keeps its leading U+FEFF.
create table marked as select decode(unhex('EFBBBF61'), 'utf-8') word;
select hex(word) from marked;
select hex(word) from (select transform(word) using 'cat' as word from marked) t;

-- JSON's keys may be any text.
create table people (`Имя` string, photo binary) stored as jsonfile;
insert into people select 'Иван', unhex('FF000A22');
select `имя`, hex(photo) from people;
select get_json_object(j, '$.名前.姓'), get_json_object(j, '$.a@b'), get_json_object(j, '$.aé'), t.*
from (select '{"名前": {"姓": "cut \\ud83d"}, "a": 1, "a@b": 2}, more' j) docs lateral view json_tuple(j, '名前') t as name;

-- Properties that skep would not obey are refused.
create table escaped (word string) row format delimited fields terminated by ',' escaped by '、';
alter table people set serdeproperties ('mapping.photo'='image');
