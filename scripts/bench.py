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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "suite", nargs="?", default="articles", choices=["articles", "shapes", "hard", "tpch-text", "tpch-parquet"]
    )
    parser.add_argument("--only", nargs="+", metavar="QUERY", help="just these queries of the suite")
    parser.add_argument("--peers", nargs="*", default=["polars", "duckdb", "datafusion", "clickhouse"])
    parser.add_argument("--spark", action="store_true", help="add a column for Spark, which is installed for it")
    parser.add_argument("--hive", metavar="COMMAND", help="add a column for Hive, run by this `hive` command")
    parser.add_argument("--settings", nargs="+", default=["tuned", "default"], choices=["tuned", "default"])
    parser.add_argument("--scale", type=float, default=3, help="TPC-H's scale factor")
    parser.add_argument("--runs", type=int, default=3, help="runs of each query; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import articles, compare, hadoop, hard, shapes, tpch
    from benchmark.peers import PEERS

    work: Path = args.work
    if args.suite.startswith("tpch"):
        suite = tpch.suite(work, args.scale, is_parquet=args.suite == "tpch-parquet")
    else:
        makers = {"articles": articles.suite, "shapes": shapes.suite, "hard": hard.suite}
        suite = makers[args.suite](work, args.rows, args.seed)
    suite.queries = [query for query in suite.queries if not args.only or query.name in args.only]
    peers = {name: PEERS[name](suite.tables) for name in args.peers}
    if args.spark:
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", PYSPARK], check=True)
        peers["spark"] = hadoop.Spark(suite.tables)
    if args.hive:
        peers["hive"] = hadoop.Hive(suite.tables, args.hive)
    compare.run(suite, setup.skep_binary(args.skep), args.settings, peers, args.runs, work)


if __name__ == "__main__":
    main()
