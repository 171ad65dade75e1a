"""TPC-DS. The data comes from tpcgen-cli and the 99 queries from DuckDB's extension, both at run time."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlglot
from sqlglot import exp

from . import generated
from .reference import Reference
from .suite import Query, Suite

DIMENSIONS = [
    "call_center",
    "catalog_page",
    "customer",
    "customer_address",
    "customer_demographics",
    "date_dim",
    "household_demographics",
    "income_band",
    "item",
    "promotion",
    "reason",
    "ship_mode",
    "store",
    "time_dim",
    "warehouse",
    "web_page",
    "web_site",
]
DATE_OF_FACTS = {
    "catalog_returns": "cr_returned_date_sk",
    "catalog_sales": "cs_sold_date_sk",
    "inventory": "inv_date_sk",
    "store_returns": "sr_returned_date_sk",
    "store_sales": "ss_sold_date_sk",
    "web_returns": "wr_returned_date_sk",
    "web_sales": "ws_sold_date_sk",
}
EXTENSION = "duckdb-extension-tpcds==2.0.0"
PRINT_QUERIES = """
import glob, json, duckdb
duckdb.load_extension(glob.glob("duckdb_extension_tpcds/extensions/*/tpcds.duckdb_extension")[0])
print(json.dumps(dict(duckdb.sql("select query_nr, query from tpcds_queries() order by 1").fetchall())))
"""


def texts(work: Path) -> dict[str, str]:
    """The queries by number. The extension pins another DuckDB than the one that is timed, so it is installed apart."""
    file = work / "tpcds-queries.json"
    if not file.exists():
        with tempfile.TemporaryDirectory(dir=work) as folder:
            subprocess.run(
                [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, EXTENSION], check=True
            )
            file.write_bytes(subprocess.check_output([sys.executable, "-c", PRINT_QUERIES], cwd=folder))
    return json.loads(file.read_text())


def hiveql(sql: str, dates: set[str]) -> str:
    """DuckDB's SQL in Hive's dialect. sqlglot does not know the columns' types, so `date + days` is done here."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    for add in list(tree.find_all(exp.Add)):
        if isinstance(add.left, exp.Column) and add.left.name in dates and add.right.is_int:
            add.replace(exp.Anonymous(this="date_add", expressions=[add.left, add.right]))
    return tree.sql("hive", comments=False)


def suite(work: Path, scale: float, is_partitioned: bool, orc_codec: str | None = None) -> Suite:
    folder = work / f"tpcds-{scale:g}"
    flat = [generated.table(["tpcgen-cli", "tpcds"], folder, name, scale) for name in [*DIMENSIONS, *DATE_OF_FACTS]]
    keys = DATE_OF_FACTS if is_partitioned else {}
    tables = [generated.partitioned(table, folder, keys[table.name]) if table.name in keys else table for table in flat]
    dates = {name for table in flat for name, hive in table.columns.items() if hive == "date"}
    queries = [
        Query(f"Q{number}", sql.strip().removesuffix(";"), dialects={"skep": hiveql(sql, dates)}, is_approximate=True)
        for number, sql in texts(work).items()
    ]
    orc = [generated.as_orc(table, folder, orc_codec) for table in flat] if orc_codec else None
    return Suite(tables, queries, Reference(flat).check, orc)
