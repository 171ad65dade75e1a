-- `set x=…` defines ${hiveconf:x}, and only `hivevar:` defines ${x}.
set day=2013-10-11;
set hivevar:limit=2;
select '${hiveconf:day}', '${day}', ${limit}, ${hivevar:limit} + 1;

-- Variables nest, and are expanded when SET runs.
set hivevar:name_2=second;
set hivevar:copy=${limit};
set hivevar:limit=3;
select '${name_${copy}}';
set hivevar:copy;
set copy;

set system:flavour=plain;
select '${system:flavour}';
set env:HOME=/;

set hive.variable.substitute=false;
select '${limit}';
reset hive.variable.substitute;

-- An error points at the script's own text, not at what it expands to.
set hivevar:columns=1 as a, 2 as b, 3 as c;
select ${columns}, concta('x');
set hivevar:forever=${forever}!;
select '${forever}';
