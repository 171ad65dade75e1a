-- Items and keys may be separated by any character.
create table lists (id int, items array<string>, pairs map<string,string>, point struct<x:int,y:string>)
  row format delimited fields terminated by '｜' collection items terminated by '、' map keys terminated by '：';
insert into lists select 1, array('甲', 'ç'), map('时', '10：30', 'b', ''), named_struct('x', 1, 'y', '乙');
select * from lists;
create external table list_lines (line string) location '${hiveconf:hive.metastore.warehouse.dir}/lists';
select * from list_lines;
insert into lists (items) select array('甲、乙');
insert into lists (pairs) select map('a：b', 'c');

-- Hive's files have the character's low byte in its place.
create table old_lists (items array<string>) row format delimited collection items terminated by '12';
insert into old_lists select array('a', '甲，乙');
create external table same_lists (items array<string>) row format delimited collection items terminated by '，'
  location '${hiveconf:hive.metastore.warehouse.dir}/old_lists';
select * from same_lists;

-- So may a script's fields.
select transform(id, 'ç') row format delimited fields terminated by '§' using 'cat' as line from lists;
select transform('甲，乙') using 'cat' as a, b row format delimited fields terminated by '，' from lists;
select transform(line, 1) row format delimited fields terminated by '、' using 'cat' from list_lines;

-- Fields that a script's columns have no room for are reported.
select transform(id, concat('a', chr(9), 'b')) using 'cat' as id, word from lists;

-- The setting for the end of a row may be typed as a string is.
create table pieces (line string);
insert into pieces values ('a\tb');
set textinputformat.record.delimiter='\t';
select trim(regexp_replace(line, '\n', '')) from pieces order by 1;
