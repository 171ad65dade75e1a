insert overwrite directory '${scratch}/t' select stack(3, 1, 'a', true, 5, 'abc', false, cast(null as int), 'a', true);
create external table t (n int, s string, b boolean) location '${scratch}/t';
show tblproperties t('numRows');
analyze table t compute statistics for columns;
show tblproperties t('numRows');
describe formatted t n;
describe formatted t s;
describe formatted t b;

-- An insert keeps the count. A change behind skep's back drops it.
insert into t values (7, 'z', null);
show tblproperties t('numRows');
insert overwrite directory '${scratch}/t' select 1;
show tblproperties t('numRows');
alter table t update statistics set ('numRows'='1');
show tblproperties t;
analyze table t compute statistics for columns m;
