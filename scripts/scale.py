#!/usr/bin/env python3
"""Measures how skep scales: past memory, to ten times the rows, and down to tiny tables.

Beside each query stands the time of its plain I/O: reading its tables and writing as many bytes as it does. A small
input is in the page cache and a large one cannot be, so that time need not grow in step with the rows.

At the default size it needs about 45 GB of disk.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmark import setup, usage

OUT = "insert overwrite directory '{out}' "
JOIN = "select u.id, t.url, t.track_time from end_user u join trackinfo t on u.id = t.end_user_id"
BEYOND_MEMORY = {
    "Join with one key in half the rows": JOIN.replace("= t.end_user_id", "= if(t.id % 2 = 0, 1, t.end_user_id)"),
    "The same, with that key's rows buffered": "select /*+ streamtable(u) */ u.id, t.url, t.track_time "
    "from end_user u join trackinfo t on u.id = if(t.id % 2 = 0, 1, t.end_user_id)",
    "One window partition of all rows": "select id, url, sum(province_id) over () from trackinfo",
}
TENFOLD = {
    "Join": JOIN,
    "Join and GROUP BY": JOIN.replace("u.id, t.url, t.track_time", "u.age, max(t.url)") + " group by u.age",
    "GROUP BY on strings": "select url, count(*) from trackinfo group by url",
    "ORDER BY": "select id, url, track_time from trackinfo order by track_time, id",
}
THREE_JOBS = (
    "select pt.page_id, count(t.url) from rpt_page_type pt join trackinfo t on pt.page_id = t.url_page_id "
    "join rpt_province_kpi r on t.province_id = r.province_id where pt.page_id < 1010 group by pt.page_id"
)


def plain_io(files: list[Path], written: int, out: Path) -> float:
    """The seconds that one thread takes to read the files and write so many bytes."""
    block, contents = bytearray(256 << 10), os.urandom(256 << 10)
    os.sync()
    start = time.perf_counter()
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(block):
                pass
    with out.open("wb", buffering=0) as file:
        for _ in range(written // len(block)):
            file.write(contents)
    seconds = time.perf_counter() - start
    out.unlink()
    return seconds


def measure(command: list[str]) -> tuple[float, float]:
    """The seconds that a process took, and its peak resident megabytes."""
    os.sync()
    used = usage.measure(command)
    return used.seconds, used.peak_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=2048, help="the memory limit")
    setup.add_arguments(parser)
    parser.set_defaults(rows=200_000_000)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark.data import Generator
    from benchmark.peers import DuckDB
    from benchmark.skep import Skep

    binary, out, report = setup.skep_binary(args.skep), args.work / "out", args.work / "report.json"

    def skep_on(rows: int) -> Skep:
        data = Generator(args.work, rows, args.seed)
        tables = [data.trackinfo(), data.end_user(), data.rpt_page_type(), data.rpt_province_kpi()]
        return Skep(binary, args.work / "warehouse", tables)

    def written(folder: Path) -> int:
        size = sum(file.stat().st_size for file in folder.rglob("[!._]*"))
        shutil.rmtree(folder)
        return size

    def run(label: str, rows: int, sql: str, megabytes: int, runs: int = 3) -> None:
        script = f"set skep.memory={megabytes}m; {OUT.format(out=out)} {sql}"
        command = [*skep_on(rows).command, "--report", str(report), "-e", script]
        seconds, peak, size = min((*measure(command), written(out)) for _ in range(runs))
        data = Generator(args.work, rows, args.seed)
        files = [table.file for table in (data.trackinfo(), data.end_user()) if f" {table.name}" in sql]
        plain = min(plain_io(files, size, out) for _ in range(runs))
        jobs = json.loads(report.read_text())["statements"][-1]["jobs"]
        spilled = sum(job["counters"].get("SPILLED_BYTES", 0) for job in jobs)
        print(
            f"|{label}|{rows:,}|{megabytes}|{seconds:.2f}|{plain:.2f}|{peak:.0f}|{spilled / 1e9:.1f}|{size:,}|",
            flush=True,
        )

    def run_duckdb(rows: int, megabytes: int) -> bool:
        data = Generator(args.work, rows, args.seed)
        script = "".join(
            f"create view {it.name} as from {DuckDB.text(it)};" for it in (data.trackinfo(), data.end_user())
        )
        script += (
            f"set memory_limit='{megabytes}MiB'; set preserve_insertion_order=false; set enable_progress_bar=false; "
            f"set temp_directory='{args.work}/spill'; "
            f"copy ({JOIN}) to '{out}' (format csv, delimiter '\t', header false, quote '', per_thread_output true)"
        )
        try:
            seconds, peak = measure([sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", script])
        except subprocess.CalledProcessError:
            shutil.rmtree(out, ignore_errors=True)
            print(f"|The same in DuckDB|{rows:,}|{megabytes}|fails|||||", flush=True)
            return False
        print(f"|The same in DuckDB|{rows:,}|{megabytes}|{seconds:.2f}||{peak:.0f}||{written(out):,}|", flush=True)
        return True

    print("|Work|Clicks|Limit, MB|Seconds|Plain I/O|Peak RSS, MB|Spilled, GB|Bytes written|" + "\n" + "|---" * 8 + "|")
    tenth, little = args.rows // 10, args.megabytes // 16
    for label, sql in BEYOND_MEMORY.items():
        run(label, tenth, sql, args.megabytes // 4)
    for label, sql in TENFOLD.items():
        for rows in (args.rows // 40, args.rows // 4):
            run(label, rows, sql, little)
    run("Join", tenth, JOIN, args.megabytes)
    run_duckdb(tenth, args.megabytes)
    run("Join", args.rows, JOIN, args.megabytes, runs=2)
    # If it runs out of memory, it gets more.
    next((factor for factor in (1, 2, 4) if run_duckdb(args.rows, args.megabytes * factor)), None)

    tiny = skep_on(100)
    median = statistics.median(tiny.execute(THREE_JOBS) for _ in range(21))
    print(f"\nThree jobs on tiny tables take {median * 1000:.0f} ms as a whole process (median of 21).")


if __name__ == "__main__":
    main()
