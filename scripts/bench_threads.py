#!/usr/bin/env python3
"""Times the query shapes on one thread and on two, with tuned settings.

Two one-thread processes at once show what the machine itself gains from its second core: they share nothing but its
memory and its disk.
"""

import argparse
import os
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmark import setup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5, help="runs of each query; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import shapes
    from benchmark.skep import Skep
    from benchmark.suite import Query

    suite, binary, out = shapes.suite(args.work, args.rows, args.seed), setup.skep_binary(args.skep), args.work / "out"
    skeps = [Skep(binary, args.work / name, suite.tables) for name in ("warehouse", "warehouse-2")]

    def timed(query: Query, threads: int, processes: int) -> float:
        flags = [*setup.SETTINGS["tuned"], "--hiveconf", f"skep.threads={threads}"]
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


if __name__ == "__main__":
    main()
