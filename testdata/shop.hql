-- A tiny click log with the tables around it. Page 1 is hot, page 4 has no clicks, and page 9 is not listed.
create table pages (page bigint, title string);
insert into pages values (1, 'home'), (2, 'cart'), (3, 'search'), (4, 'help');
create table goals (page bigint, goal int);
insert into goals values (1, 100), (2, 20), (2, 25), (7, 70);
create table regions (province int, region string);
insert into regions values (1, 'north'), (2, 'south'), (3, 'south');
create table clicks (id int, page bigint, province int, visitor bigint) partitioned by (ds string);
insert into clicks partition (ds='2013-10-11') values
  (1, 1, 1, 10), (2, 1, 1, null), (3, 1, 2, 10), (4, 1, 2, 11), (5, 2, 3, null), (6, 3, 1, 12), (7, null, 2, 11);
insert into clicks partition (ds='2013-10-12') values (8, 1, 3, 12), (9, 2, 3, 12), (10, 9, 4, null);
