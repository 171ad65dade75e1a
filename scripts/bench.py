#!/usr/bin/env python3
"""Times skep beside Polars, DuckDB, DataFusion and ClickHouse on the same files, and checks that the rows agree.

The first run installs the peers with pip and generates the data, both under --work.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmark import setup
from cluster.standalone import PYSPARK

SUITES = ["articles", "shapes", "hard", "tpch-text", "tpch-parquet", "tpcds", "tpcds-partitioned", "tpcds-orc"]
SUITES += ["clickbench", "writes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", nargs="?", default="articles", choices=SUITES)
    parser.add_argument("--only", nargs="+", metavar="QUERY", help="just these queries of the suite")
    parser.add_argument("--peers", nargs="*", default=["polars", "duckdb", "datafusion", "clickhouse"])
    parser.add_argument("--spark", action="store_true", help="add a column for Spark, which is installed for it")
    parser.add_argument("--hive", metavar="COMMAND", help="add a column for Hive, run by this `hive` command")
    parser.add_argument("--settings", nargs="+", default=list(setup.SETTINGS), choices=list(setup.SETTINGS))
    parser.add_argument("--scale", type=float, default=3, help="the scale factor of TPC-H and TPC-DS")
    parser.add_argument("--orc-codec", default="snappy", choices=["snappy", "zlib", "zstd", "uncompressed"])
    parser.add_argument("--clickbench", type=Path, metavar="FOLDER", help="a checkout of ClickBench's repository")
    parser.add_argument(
        "--time-limit", type=float, default=60, help="seconds after which a TPC-DS or ClickBench query is stopped"
    )
    parser.add_argument("--runs", type=int, default=3, help="runs of each query; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import articles, clickbench, compare, hadoop, hard, shapes, tpcds, tpch, writes
    from benchmark.isolated import Isolated
    from benchmark.peers import PEERS
    from benchmark.skep import Skep

    work: Path = args.work
    limit = None
    if args.suite.startswith("tpcds"):
        codec = args.orc_codec if args.suite == "tpcds-orc" else None
        suite, limit = tpcds.suite(work, args.scale, args.suite == "tpcds-partitioned", codec), args.time_limit
    elif args.suite == "clickbench":
        if not args.clickbench:
            parser.error("this suite needs --clickbench")
        suite, limit = clickbench.suite(work, args.rows, args.seed, args.clickbench), args.time_limit
    elif args.suite.startswith("tpch"):
        suite = tpch.suite(work, args.scale, is_parquet=args.suite == "tpch-parquet")
    else:
        makers = {"articles": articles.suite, "shapes": shapes.suite, "hard": hard.suite, "writes": writes.suite}
        suite = makers[args.suite](work, args.rows, args.seed)
    suite.queries = [query for query in suite.queries if not args.only or query.name in args.only]
    if not suite.queries:
        parser.error(f"{args.suite} has no such query")
    peers = {
        name: Isolated(PEERS[name], suite.tables, limit) if limit else PEERS[name](suite.tables) for name in args.peers
    }
    if args.spark:
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", PYSPARK], check=True)
        peers["spark"] = hadoop.Spark(suite.tables)
    if args.hive:
        peers["hive"] = hadoop.Hive(suite.tables, args.hive)
    skep = Skep(setup.skep_binary(args.skep), work / "warehouse", suite.skep_tables or suite.tables, limit)
    compare.run(suite, skep, args.settings, peers, args.runs, work)


if __name__ == "__main__":
    main()
