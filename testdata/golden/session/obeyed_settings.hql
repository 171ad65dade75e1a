create table p (x int) partitioned by (day string);
insert into p partition (day='a/b') values (1);

-- Each strict check has its own switch, which hive.mapred.mode overrides.
set hive.strict.checks.no.partition.filter=true;
set hive.strict.checks.cartesian.product=true;
set hive.strict.checks.orderby.no.limit=true;
select x from p;
select a.x from p a, p b where a.day > '' and b.day > '';
select x from p where day > '' order by x;
set hive.mapred.mode=nonstrict;
select a.x from p a, p b order by a.x;

set hive.exec.dynamic.partition.mode=nonstrict;
set hive.error.on.empty.partition=true;
insert overwrite table p partition (day) select x, day from p where x > 1;
insert overwrite table p partition (day='empty') select x from p where x > 1;

create external table e (x int) location '${scratch}/e';
set hive.insert.into.external.tables=false;
insert into e values (1);

set hive.cli.print.escape.crlf=true;
select x, 'a\r\nb', cast('c\n' as char(3)), array('d\n') from p order by x limit 1;
set hive.decode.partition.name=true;
show partitions p;
set hive.display.partition.cols.separately=false;
describe p;

-- What CREATE TABLE leaves unsaid.
set hive.default.fileformat.managed=ORC;
set hive.table.parameters.default=team=ads,orc.compress=SNAPPY;
create table managed (x int) tblproperties ('team'='search');
show create table managed;
set hive.table.parameters.default=;
set hive.ddl.createtablelike.properties.whitelist=team;
create table copy like managed;
show tblproperties copy ('team');
set hive.default.serde=org.apache.hive.hcatalog.data.JsonSerDe;
create external table json (x int) location '${scratch}/json';
set hive.insert.into.external.tables=true;
insert into json values (7);
dfs -cat ${scratch}/json/*;

set hive.conf.restricted.list=hive.strict.;
set hive.strict.checks.cartesian.product=false;
reset -d hive.conf.restricted.list;
set hive.security.command.whitelist=set,reset;
dfs -ls ${scratch};
