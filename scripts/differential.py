#!/usr/bin/env python3
"""Runs random queries on random tables under random plan settings, and compares skep's rows with SQLite's.

A difference is printed as a small script that reproduces it. Each round has its own tables and depends only on its
seed, which counts up from --seed.
"""

import argparse
import random
import sqlite3
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmark.setup import skep_binary
from reliability import plans, skep, tables
from reliability.compare import KNOWN_REFUSAL, Case, Engines
from reliability.queries import Queries
from reliability.shrink import Shrinker

QUERIES_PER_ROUND = 250
QUERIES_PER_LARGE_ROUND = 25
# The first with RIGHT and FULL JOIN.
OLDEST_SQLITE = (3, 39)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--plans", type=int, default=1, help="combinations of settings for each query")
    parser.add_argument("--large-every", type=int, default=20, metavar="N", help="each Nth seed has large tables")
    parser.add_argument("--reports", type=int, default=5, help="stop after this many differences")
    skep.add_arguments(parser)
    args = parser.parse_args()
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        sys.exit(f"this needs SQLite 3.39 or later, and Python has {sqlite3.sqlite_version}")

    binary, seed, totals = skep_binary(args.skep), args.seed, Counter[str]()
    while totals["queries"] < args.queries and totals["differences"] < args.reports:
        with tempfile.TemporaryDirectory(prefix="skep-differential-") as folder:
            run_round(binary, Path(folder), seed, args, totals)
        print(f"seed {seed}: {', '.join(f'{count} {what}' for what, count in totals.items())}", file=sys.stderr)
        seed += 1
    print(f"{totals['queries']} queries, {totals['differences']} differences")
    sys.exit(totals["differences"] > 0)


def run_round(binary: Path, folder: Path, seed: int, args: argparse.Namespace, totals: Counter[str]) -> None:
    rng, is_large = random.Random(seed), seed % args.large_every == 0
    # Apart, so that a new setting leaves the queries of a seed as they are.
    plan_rng = random.Random(f"plans {seed}")
    contents = tables.generate(rng, is_large)
    engines, names = Engines(binary, folder, contents), [table.name for table in contents]

    cases: list[Case] = []
    count = min(QUERIES_PER_LARGE_ROUND if is_large else QUERIES_PER_ROUND, args.queries - totals["queries"])
    while len(cases) < count * args.plans:
        generator = Queries(rng, names, is_large)
        query = generator.statement()
        expected = engines.expected(query)
        # No rows prove little, so most such queries are dropped.
        if expected or (expected is not None and rng.random() < 0.2):
            chosen = (plans.choose(plan_rng, is_large) for _ in range(args.plans))
            cases += [Case(generator.made, query, settings, expected) for settings in chosen]

    totals.update({"queries": count, "on large tables": count * is_large})
    for case, printed in zip(cases, engines.printed(cases), strict=True):
        totals.update({"rows": len(case.expected), "refused": bool(KNOWN_REFUSAL.search(printed))})
        if (difference := case.difference(printed)) and totals["differences"] < args.reports:
            totals["differences"] += 1
            print(f"-- seed {seed}\n{Shrinker(engines, contents, is_large, case, difference).report()}", flush=True)


if __name__ == "__main__":
    main()
