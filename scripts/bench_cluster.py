#!/usr/bin/env python3
"""Times skep on Spark against Spark SQL, on one loopback cluster and the same Parquet files.

Each query runs several times in one session, and its best time counts, so neither side pays for starting Spark.
Both keep their default settings. Each of Spark's executors has 2 GB, and each of skep's tasks 1 GB.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster.standalone import ROOT, WORKERS, set_statements, standalone

TABLES = """
set hive.stats.autogather=false;
create table clicks stored as parquet as
select n, cast(pmod(n * 7919, 1000) as int) as page, pmod(n * 104729, {visitors}) as visitor, pmod(n, 97) as cents
from (select cast(high as bigint) * 1000 + low as n
      from (select posexplode(split(space({thousands} - 1), ' ')) as (high, blank) distribute by high) highs
      lateral view posexplode(split(space(999), ' ')) lows as low, blank2) numbers;
create table pages stored as parquet as
select page, concat('section-', page % 20) as section from (select posexplode(split(space(999), ' ')) as (page, b)) p;
"""

QUERIES = {
    "few groups": "select page, count(*), sum(cents) from clicks group by page",
    "many groups": "select max(s), count(*) from (select visitor, sum(cents) s from clicks group by visitor) v",
    "count distinct": "select page, count(distinct visitor) from clicks group by page",
    "map join": "select section, sum(cents) from clicks c join pages p on c.page = p.page group by section",
    "large join": "select count(*), sum(a.cents * b.cents) from clicks a join clicks b on a.visitor = b.n",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--skep", type=Path, default=ROOT / "target/release/skep")
    options = parser.parse_args()
    queries = [query for query in QUERIES.values() for _ in range(options.repeats)]
    cores = max((os.cpu_count() or 1) // WORKERS, 1)
    with tempfile.TemporaryDirectory() as name, standalone(Path(name), cores, "2g") as cluster:
        folder = Path(name)

        def skep(script: str) -> str:
            (folder / "script.hql").write_text(script)
            command = [options.skep, "-S", "-f", folder / "script.hql", "--report", folder / "report.json"]
            command += ["--hiveconf", f"hive.metastore.warehouse.dir={folder}/warehouse"]
            return subprocess.check_output(command, env=cluster.environment, text=True)

        skep(TABLES.format(thousands=max(options.rows // 1000, 1), visitors=max(options.rows // 10, 1)))
        settings = cluster.settings | {"skep.engine": "spark", "hive.exec.scratchdir": f"{folder}/scratch"}
        # As Spark SQL broadcasts a small table.
        settings["hive.auto.convert.join"] = "true"
        our_rows = skep(set_statements(settings) + ";\n".join(queries)).splitlines()
        statements = json.loads((folder / "report.json").read_text())["statements"]
        ours = [statement["seconds"] for statement in statements if statement["jobs"]]

        tables = {table: f"{folder}/warehouse/{table}" for table in ("clicks", "pages")}
        request = {"tables": tables, "queries": queries, "partitions": 4 * WORKERS * cores}
        (folder / "request").write_text(json.dumps(request))
        submit: list[str | Path] = [cluster.home / "bin/spark-submit", "--properties-file", cluster.properties]
        submit += [ROOT / "scripts/cluster/spark_sql.py", folder / "request", folder / "answer"]
        spark = subprocess.run(submit, cwd=folder, env=cluster.environment, capture_output=True, text=True)
        if spark.returncode != 0:
            sys.exit(f"Spark SQL failed:\n{spark.stdout[-4000:]}{spark.stderr[-4000:]}")
        theirs = json.loads((folder / "answer").read_text())

    if sorted(our_rows) != sorted(row for _, rows in theirs for row in rows):
        sys.exit("The answers differ.")
    print("|Query|skep|Spark SQL|Speed-up|\n|---|---|---|---|")
    ratios = []
    for position, title in enumerate(QUERIES):
        runs = slice(position * options.repeats, (position + 1) * options.repeats)
        our_best, their_best = min(ours[-len(queries) :][runs]), min(seconds for seconds, _ in theirs[runs])
        ratios.append(their_best / our_best)
        print(f"|{title}|{our_best:.2f} s|{their_best:.2f} s|{ratios[-1]:.2f}x|")
    print(f"|Geometric mean|||{statistics.geometric_mean(ratios):.2f}x|")


if __name__ == "__main__":
    main()
