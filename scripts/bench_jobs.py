#!/usr/bin/env python3
"""Times word count and TeraSort beside DuckDB, Polars and the GNU tools, and checks that the results agree.

The first run installs the peers with pip and generates the data, both under --work.
"""

import argparse

from benchmark import setup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=["wordcount", "terasort"], choices=["wordcount", "terasort"])
    parser.add_argument("--peers", nargs="*", default=["duckdb", "polars", "gnu"], choices=["duckdb", "polars", "gnu"])
    parser.add_argument("--scale", type=float, default=1, help="1 is 1 GB of text and 2 GB of records")
    parser.add_argument("--runs", type=int, default=3, help="runs of each job; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import jobs

    skep = setup.skep_binary(args.skep)
    makers = {"wordcount": jobs.word_count, "terasort": jobs.tera_sort}
    jobs.compare(
        [makers[name](skep, args.work, args.scale, args.seed) for name in args.only], args.peers, args.runs, args.work
    )


if __name__ == "__main__":
    main()
