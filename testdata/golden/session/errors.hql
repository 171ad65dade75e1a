create table pages (page_id int, title string);

select page_id, title
form pages;

select page_id,
       titel
from pages;

select * from page;
select '首页', abs(page_id, 1) from pages;
select title, count(*) from pages;
source testdata/no_such_script.hql;
add jar udfs.jar;
add file testdata/no_such_file.py;
