"""skep as the benchmarks run it: a whole process for each query, on a warehouse of external tables."""

import shutil
import subprocess
import time
from pathlib import Path

from .setup import ROOT
from .suite import Query, Table

TUNED = ["-i", str(ROOT / "jobs/conf/tuned.hql")]


class Skep:
    def __init__(self, binary: Path, warehouse: Path, tables: list[Table]) -> None:
        shutil.rmtree(warehouse, ignore_errors=True)
        self.command = [str(binary), "-S", "--hiveconf", f"hive.metastore.warehouse.dir={warehouse}"]
        self.execute("".join(map(declaration, tables)))

    def execute(self, script: str, flags: list[str] | None = None) -> float:
        """The seconds that the process took."""
        start = time.perf_counter()
        subprocess.run([*self.command, *(flags or []), "-e", script], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def run(self, query: Query, out: Path, flags: list[str]) -> float:
        return self.execute(f"{insert(query, out)} {query.dialects.get('skep', query.sql)}", flags)


def insert(query: Query, out: Path) -> str:
    directory = "insert overwrite directory '{out}' row format delimited fields terminated by '\\t'"
    return (query.skep_insert or directory).format(out=out)


def declaration(table: Table) -> str:
    columns = ", ".join(f"`{name}` {hive}" for name, hive in table.columns.items())
    text = f"row format delimited fields terminated by '{ord(table.separator)}'"
    stored = "stored as parquet" if table.is_parquet else text
    return f"create external table {table.name} ({columns}) {stored} location '{table.folder}';"
