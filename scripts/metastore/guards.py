"""What skep must refuse, keep or respect in a metastore that others use."""

import subprocess
import time
from dataclasses import replace

from .site import Site, free_port, has, same

LOCKING = {
    "hive_support_concurrency": "true",
    "hive_txn_manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
}

# Hive's own ways to make each, and what skep calls it.
FOREIGN = {
    "iceberg": ("tblproperties ('table_type' = 'ICEBERG')", "has the table format iceberg"),
    "delta": ("tblproperties ('spark.sql.sources.provider' = 'delta')", "is a Spark data source table, using delta"),
    "sequence": ("stored as sequencefile", "skep does not have the input format"),
    "acid": (
        "clustered by (id) into 2 buckets stored as orc tblproperties ('transactional' = 'true')",
        "is transactional",
    ),
}


def other_tables(site: Site) -> None:
    """Also what only Hive can set up for the other tests, as starting it takes a while."""
    settings = "".join(f"set {name.replace('_', '.')}={value};" for name, value in LOCKING.items())
    tables = "".join(f"create table {name} (id int) {clauses};" for name, (clauses, _) in FOREIGN.items())
    site.hive(f"{settings}create database others; use others; {tables} create table unions (u uniontype<int,string>);")
    same(site.skep("show tables in others"), sorted([*FOREIGN, "unions"]), "the tables")
    for name, (_, reason) in FOREIGN.items():
        for statement in ("select * from {}", "insert overwrite table {} select 1", "drop table {}"):
            has(site.refusal(statement.format(f"others.{name}")), f"cannot use others.{name}: ")
        has(site.refusal(f"alter table others.{name} rename to others.renamed"), reason)
    has(site.refusal("select * from others.unions"), "the type of its column `u`")
    has(site.refusal("drop database others cascade"), "cannot use others.")
    site.hive(f"{settings}drop database others cascade")


def alters(site: Site) -> None:
    site.hive("""create table kept (id int comment 'the key', name string) partitioned by (hr int)
        skewed by (id) on (7) row format delimited fields terminated by ',' tblproperties ('owner.team' = 'ads');
        set hive.typecheck.on.insert=false; set hive.stats.autogather=false;
        insert into kept partition (hr = '01') values (1, 'a');
        alter table kept set serdeproperties ('their.own' = 'x')""")
    same(site.skep("select * from kept where hr = 1"), ["1\ta\t1"], "a partition under another spelling")
    has(site.refusal("alter table kept change name name string first"), "Hive would misread")
    has(site.refusal("alter table kept replace columns (name string)"), "by position")
    site.skep("""alter table kept change name label string; alter table kept set tblproperties ('more' = '1');
        insert into kept partition (hr = 1) values (2, 'b');
        create table named (a int, b int) stored as parquet; alter table named change b c int;
        insert into named values (1, 2)""")
    has(site.refusal("alter table named change c d int"), "by name")
    seen = site.hive("select label from kept; show partitions kept; describe formatted kept")
    same(sorted(seen[:2]), ["a", "b"], "the rows")
    same(len([line for line in seen if line.startswith("hr=")]), 1, "the partitions")
    for part in ("the key", "owner.team", "their.own", "[[7]]", "more"):
        has("\n".join(seen), part)


def constraints(site: Site) -> None:
    if site.version == "2.3":
        has(site.refusal("create table checked (id int not null)"), "has no NOT NULL constraints")
        return
    site.skep("create table checked (id int not null, state string default 'new'); insert into checked (id) values (1)")
    has(site.refusal("insert into checked values (null, 'x')"), "NOT NULL")
    same(site.skep("select * from checked"), ["1\tnew"], "a default")


def slips(site: Site) -> None:
    """An empty variable in a LOCATION or a path must cost no other table its files."""
    site.skep(f"""create database shop; create table shop.orders (id int); insert into shop.orders values (1);
        create table slip (id int) location '{site.warehouse}/shop.db/'""")
    has(site.refusal("insert overwrite table slip values (2)"), "will not delete")
    has(site.refusal(f"insert overwrite directory '{site.warehouse}/shop.db/orders' select 2"), "shop.orders")
    has(site.refusal(f"dfs -rm -r {site.warehouse}/shop.db"), "will not")
    has(site.attempt("drop table slip purge").stderr, "kept")
    same(site.skep("select * from shop.orders"), ["1"], "the other table")


def trash(site: Site) -> None:
    """What skep wrote is deleted. Another's file is kept, and all are under Hadoop's trash."""
    (site.folder / "rows.txt").write_text("7\n")
    site.skep("create table junk (id int); insert into junk values (1); insert into junk values (2)")
    same(site.attempt("insert overwrite table junk values (3)").stderr, "", "the warnings")
    site.skep("load data local inpath 'rows.txt' into table junk")
    has(site.attempt("insert overwrite table junk values (4)").stderr, "in the trash until")
    has("".join(site.skep(f"dfs -ls -R {site.warehouse}/junk/.skep-trash")), "rows.txt")
    if site.warehouse.startswith("hdfs:"):
        site.skep("drop table junk", fs_trash_interval="60")
        same(site.skep("dfs -cat .Trash/Current/warehouse/junk/000000_0"), ["4"], "Hadoop's trash")


def locks(site: Site) -> None:
    site.skep("create table locked (id int); insert into locked values (1)")
    gate = site.folder / "gate"
    wait = f"touch {gate}.reached; while [ ! -e {gate} ]; do sleep 0.1; done; cat"
    writer = site.start(f"insert overwrite table locked select transform(2) using 'sh -c \"{wait}\"' as id", **LOCKING)
    while not gate.with_suffix(".reached").exists():
        assert writer.poll() is None, writer.communicate()
        time.sleep(0.1)
    same(site.skep("select * from locked", "b"), ["1"], "a reader that takes no locks")
    settings = "".join(f"set {name.replace('_', '.')}={value};" for name, value in LOCKING.items())
    command = site.hive_command(f"{settings}show locks locked")
    has(subprocess.check_output(command, env=site.environment, text=True), "EXCLUSIVE")
    reader = site.start("select * from locked", "b", **LOCKING)
    time.sleep(1)
    gate.touch()
    same([writer.communicate()[0], reader.communicate()[0]], ["", "2\n"], "a reader that waits")


def servers(site: Site) -> None:
    down, up = f"thrift://127.0.0.1:{free_port()}", site.settings["hive.metastore.uris"]
    has(site.refusal("create table lost (id int)", hive_metastore_uris=down), f"{down}: Connection refused")
    for _ in range(4):
        has(site.skep("show databases", hive_metastore_uris=f"{down},{up}")[0], "default")
    has(site.refusal("show tables", hive_metastore_uris="localhost"), "thrift://HOST:PORT")
    is_secure = "hive.metastore.sasl.enabled" in site.settings
    if is_secure:
        has(site.refusal("show tables", hive_metastore_sasl_enabled="false"), "hive.metastore.sasl.enabled")
        without_ticket = replace(site, environment=site.environment | {"KRB5CCNAME": "FILE:/dev/null"})
        has(without_ticket.refusal("show tables"), "kinit")
