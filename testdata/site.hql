-- A small web site, for golden scripts to `source`. Page 1 is hot, page 6 has no clicks, page 9 is unknown, and guests
-- have no user id.
create table pages (page_id bigint, title string) row format delimited fields terminated by '\t';
create table users (user_id bigint, name string, province string) row format delimited fields terminated by '\t';
create table clicks (url string, page_id bigint, user_id bigint, province string, seconds int)
partitioned by (ds string) row format delimited fields terminated by '\t';

load data local inpath 'testdata/site/pages.txt' into table pages;
load data local inpath 'testdata/site/users.txt' into table users;
load data local inpath 'testdata/site/clicks_2013-10-11.txt' into table clicks partition (ds='2013-10-11');
load data local inpath 'testdata/site/clicks_2013-10-12.txt' into table clicks partition (ds='2013-10-12');
