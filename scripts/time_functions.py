#!/usr/bin/env python3
"""Times each family of functions and operators beside DuckDB on the same text file, and checks that the answers agree.

Both times include reading the file, and skep's includes starting the process. A ratio above 1 means skep is faster.
The first run installs DuckDB with pip and generates the data, both under --work.
"""

import argparse
import sys
from functools import partial

from benchmark import setup

SLOWEST_ALLOWED = 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="FAMILY", help="just these rows of the table")
    parser.add_argument("--runs", type=int, default=3, help="runs of each query; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import compare, functions, peers
    from benchmark.skep import Skep

    suite, out = functions.suite(args.work, args.rows, args.seed), args.work / "out"
    skep = Skep(setup.skep_binary(args.skep), args.work / "warehouse", suite.tables)
    duckdb = peers.DuckDB(suite.tables)
    print("|Family|skep|DuckDB|Ratio|\n|---|---|---|---|")
    faults = []
    for query in (query for query in suite.queries if not args.only or query.name in args.only):
        ours, our_answer = compare.best_of(args.runs, out, query, partial(skep.run, query, out, []))
        theirs, their_answer = compare.best_of(args.runs, out, query, partial(duckdb.timed, query, out))
        print(f"|{query.name}|{ours:.2f}|{theirs:.2f}|{theirs / ours:.2f}x|", flush=True)
        if our_answer != their_answer:
            faults.append(f"{query.name}: the answers differ")
        if ours > SLOWEST_ALLOWED * theirs:
            faults.append(f"{query.name}: more than {SLOWEST_ALLOWED} times slower")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
