#!/usr/bin/env python3
"""Times the query shapes on one thread and on two, with tuned settings.

Two one-thread processes at once show what the machine itself gains from its second core: they share nothing but its
memory and its disk.

With --many, it compares the CPU time and the memory of that many threads with those of two. That shows what the
threads cost, also on a machine with fewer cores.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark import setup, usage

if TYPE_CHECKING:
    from benchmark.suite import Query, Suite

PLAIN_SHAPES = {
    "scan": "select count(*), max(url) from trackinfo where query like '%ab%'",
    "group by few keys": "select province_id, count(*), max(id) from trackinfo group by province_id",
    "distinct": "select distinct url from trackinfo",
    "map join, large table": "select /*+ mapjoin(u) */ count(*), max(u.name) from end_user u "
    "join trackinfo t on u.id = t.end_user_id",
    "window": "select id, sum(id) over (partition by end_user_id order by id) from trackinfo where end_user_id > 0",
    "insert": "select * from trackinfo",
}
"""Those that the suite has only as parts of larger queries."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5, help="runs of each query; the fastest counts")
    parser.add_argument("--many", type=int, metavar="THREADS")
    parser.add_argument("--megabytes", type=int, default=2048, help="skep.memory under --many")
    parser.add_argument("--settings", choices=setup.SETTINGS, default="tuned")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import shapes

    compare = many_with_two if args.many else two_with_one
    compare(shapes.suite(args.work, args.rows, args.seed), setup.skep_binary(args.skep), args)


def two_with_one(suite: Suite, binary: Path, args: argparse.Namespace) -> None:
    from benchmark.skep import Skep

    skeps = [Skep(binary, args.work / name, suite.tables) for name in ("warehouse", "warehouse-2")]

    def timed(query: Query, threads: int, processes: int) -> float:
        flags = [*setup.SETTINGS[args.settings], "--hiveconf", f"skep.threads={threads}"]
        out = query.folder(args.work)
        os.sync()
        start = time.perf_counter()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda at: skeps[at].run(query, out / str(at), flags), range(processes)))
        seconds = time.perf_counter() - start
        shutil.rmtree(out)
        return seconds

    print("|Query|One thread|Two threads|Speed-up|Speed-up of two processes|" + "\n" + "|---" * 5 + "|")
    gains = []
    for query in suite.queries:
        for skep in skeps if query.skep_setup else []:
            skep.execute(query.skep_setup)
        runs = [(timed(query, 1, 1), timed(query, 2, 1), timed(query, 1, 2)) for _ in range(args.runs)]
        one, two, both = map(min, zip(*runs, strict=True))
        gains.append((one / two, 2 * one / both))
        print(f"|{query.name}|{one:.3f}|{two:.3f}|{one / two:.2f}x|{2 * one / both:.2f}x|", flush=True)
    threads, processes = map(statistics.geometric_mean, zip(*gains, strict=True))
    print(f"|Geometric mean|||{threads:.2f}x|{processes:.2f}x|")


def many_with_two(suite: Suite, binary: Path, args: argparse.Namespace) -> None:
    from benchmark.skep import Skep, script
    from benchmark.suite import Query

    skep = Skep(binary, args.work / "warehouse", suite.tables)

    def used(query: Query, threads: int) -> usage.Usage:
        flags = [*setup.SETTINGS[args.settings], f"-Dskep.threads={threads}", f"-Dskep.memory={args.megabytes}m"]
        out = query.folder(args.work)
        result = usage.measure([*skep.command, *flags, "-e", script(query, out)])
        shutil.rmtree(out)
        return result

    print(f"|Query|CPU seconds, 2 threads|{args.many} threads|Ratio|Peak MB, 2 threads|{args.many} threads|")
    print("|---" * 6 + "|")
    ratios = []
    for query in [*suite.queries, *(Query(name, sql) for name, sql in PLAIN_SHAPES.items())]:
        if query.skep_setup:
            skep.execute(query.skep_setup)
        sides = list(zip(*((used(query, 2), used(query, args.many)) for _ in range(args.runs)), strict=True))
        two, many = (min(run.cpu_seconds for run in side) for side in sides)
        peaks = "|".join(f"{max(run.peak_megabytes for run in side):.0f}" for side in sides)
        ratios.append(many / two)
        print(f"|{query.name}|{two:.3f}|{many:.3f}|{many / two:.2f}x|{peaks}|", flush=True)
    print(f"|Geometric mean|||{statistics.geometric_mean(ratios):.2f}x|||\n|Worst|||{max(ratios):.2f}x|||")


if __name__ == "__main__":
    main()
