"""Hive and skep take turns on the same tables. After each turn, both must see what skep's own catalog would hold."""

import subprocess

from .site import Site, lines, same

FORMATS = {
    "t": "row format delimited fields terminated by '|' collection items terminated by ','",
    "o": "stored as orc",
    "p": "stored as parquet",
}
SETTINGS = "set hive.exec.dynamic.partition.mode=nonstrict;"
SEED = """create table seed (id int, name string, price decimal(8,2), ds string);
    insert into seed values (1, 'a', 1.25, 'x'), (2, 'b b', 2.5, 'x'), (3, null, null, 'y:1'), (4, 'd', 0.01, 'z');"""
ROW = "id, name, price, array(id, 7)"
COLUMNS = "(id int, name string, price decimal(8,2), tags array<int>)"

# Each is run for every format, as {f}, and is followed by the tables that there then are.
TURNS = [
    (
        f"""create table flat_{{f}} {COLUMNS} {{stored}};
        create table part_{{f}} {COLUMNS} partitioned by (ds string, hr int) {{stored}};
        create table buck_{{f}} {COLUMNS} clustered by (id) into 2 buckets {{stored}}
            tblproperties ('bucketing_version' = '${{{{version}}}}');
        from seed insert into flat_{{f}} select {ROW} insert into buck_{{f}} select {ROW};
        insert into part_{{f}} partition (ds, hr) select {ROW}, ds, id % 2 from seed;
        create view view_{{f}} (a, b) as select * from (select id, name from flat_{{f}}) s where id > 1;""",
        "flat part buck view",
    ),
    (
        f"""insert into flat_{{f}} select {ROW} from seed where id = 2;
        insert overwrite table buck_{{f}} select {ROW} from seed where id > 1;
        insert overwrite table part_{{f}} partition (ds = 'x', hr = 1) select {ROW} from seed where id > 2;
        alter table part_{{f}} add columns (note string) cascade;
        insert into part_{{f}} partition (ds = 'z', hr = 0) select {ROW}, 'new' from seed where id = 1;
        create table copy_{{f}} {{stored}} as select id, name from seed;""",
        "flat part buck view copy",
    ),
    (
        f"""insert overwrite table flat_{{f}} select {ROW} from seed where id > 2;
        alter table part_{{f}} drop partition (ds = 'x', hr = 0);
        alter table part_{{f}} partition (ds = 'y:1', hr = 1) rename to partition (ds = 'w', hr = 5);
        alter table part_{{f}} rename to moved_{{f}};
        truncate table copy_{{f}};
        drop table buck_{{f}};""",
        "flat moved view copy",
    ),
]


def looks(turn: int, formats: dict[str, str]) -> str:
    """Hive answers a bare count from the statistics if they say that it may."""
    tables = [f"{kind}_{name}" for name in formats for kind in TURNS[turn][1].split()]
    queries = [f"select '{table}', t.* from {table} t" for table in tables]
    first = next(iter(formats))
    queries += [f"select 'count {table}', count(*) from {table}" for table in tables if table.endswith(f"_{first}")]
    if f"buck_{first}" in tables:
        queries.append(f"select 'bucket', id from buck_{first} tablesample (bucket 1 out of 2)")
    return ";".join([*queries, "show tables;"])


def changes(turn: int, formats: dict[str, str], version: str) -> str:
    statements = [TURNS[turn][0].format(f=name, stored=stored) for name, stored in formats.items()]
    return SETTINGS + f"set hivevar:version={version};" + (SEED if turn == 0 else "") + "".join(statements)


def test(site: Site, short: bool) -> None:
    formats = {"o": FORMATS["o"]} if short else FORMATS
    # On MapReduce, Hive 3.1 fills buckets by the first hash, whatever the table says.
    version = "2" if site.version == "4" else "1"
    own = [str(site.binary), "-S", "--hiveconf", f"hive.metastore.warehouse.dir={site.folder}/own", "-e"]
    site.skep("create database skep_first")
    first_for_hive = "create database hive_first;"
    expected: list[str] = []
    for turn in range(len(TURNS)):
        script = f"{changes(turn, formats, version)}{looks(turn, formats)}"
        expected = sorted(lines(subprocess.run([*own, script], capture_output=True, text=True, check=False)))
        by_skep, by_hive = ("skep_first", "hive_first")[:: -1 if turn % 2 else 1]
        site.skep(f"use {by_skep};{changes(turn, formats, version)}")
        script = f"{first_for_hive}use {by_hive};{changes(turn, formats, version)}use {by_skep};{looks(turn, formats)}"
        same(sorted(site.hive(script)), expected, f"what Hive sees of skep's turn {turn}")
        first_for_hive = ""
        for database in (by_skep, by_hive):
            same(sorted(site.skep(f"use {database};{looks(turn, formats)}")), expected, f"{database} after turn {turn}")
    site.skep("drop database hive_first cascade; drop database skep_first cascade")
    same(site.skep("show databases"), ["default"], "the databases that are left")
