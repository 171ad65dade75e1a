"""skep as the benchmarks run it: a whole process for each query, on a warehouse of external tables."""

import shutil
import subprocess
import threading
import time
from pathlib import Path

from .suite import Query, Table


class Skep:
    def __init__(self, binary: Path, warehouse: Path, tables: list[Table], time_limit: float | None = None) -> None:
        shutil.rmtree(warehouse, ignore_errors=True)
        self.command = [str(binary), "-S", "--hiveconf", f"hive.metastore.warehouse.dir={warehouse}"]
        self.time_limit = time_limit
        self.execute("".join(map(declaration, tables)))

    def execute(self, script: str, flags: list[str] | None = None, time_limit: float | None = None) -> float:
        """The seconds that the process took."""
        start = time.perf_counter()
        with subprocess.Popen([*self.command, *(flags or []), "-e", script], stdout=subprocess.DEVNULL) as process:
            # A timer, because `wait` with a timeout polls, which would add up to 50 ms.
            timer = threading.Timer(time_limit or 0, process.kill)
            if time_limit:
                timer.start()
            try:
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                timer.cancel()
        if time_limit and seconds >= time_limit:
            raise TimeoutError
        if status:
            raise RuntimeError(f"skep ended with status {status}")
        return seconds

    def run(self, query: Query, out: Path, flags: list[str]) -> float:
        return self.execute(script(query, out), flags, self.time_limit)


def script(query: Query, out: Path) -> str:
    return f"{insert(query, out)} {query.dialects.get('skep', query.sql)}"


def insert(query: Query, out: Path) -> str:
    if query.output != "text":
        codec = "set parquet.compression=SNAPPY; set orc.compress=SNAPPY;"
        return f"{codec} insert overwrite directory '{out}' stored as {query.output}"
    directory = "insert overwrite directory '{out}' row format delimited fields terminated by '\\t'"
    return (query.skep_insert or directory).format(out=out)


def declaration(table: Table) -> str:
    key = table.partition_key
    columns = ", ".join(f"`{name}` {hive}" for name, hive in table.columns.items() if name != key)
    partitions = f"partitioned by (`{key}` {table.columns[key]})" if key else ""
    text = f"row format delimited fields terminated by '{ord(table.separator)}'"
    stored = text if table.format == "text" else f"stored as {table.format}"
    create = f"create external table {table.name} ({columns}) {partitions} {stored} location '{table.folder}';"
    return create + (f"msck repair table {table.name};" if key else "")
