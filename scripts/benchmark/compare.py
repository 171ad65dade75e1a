"""Runs a suite on every engine, checks the rows against skep's, and prints the times and ratios."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import answers
from .peers import Peer
from .skep import TUNED, Skep
from .suite import Query, Suite

SETTINGS = {"tuned": TUNED, "default": []}


def best_of(runs: int, out: Path, query: Query, run: Callable[[], float]) -> tuple[float, answers.Answer]:
    seconds = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        # One run's unwritten pages should not slow the next.
        os.sync()
        seconds.append(run())
    return min(seconds), answers.read(out, query)


def timed(peer: Peer, query: Query, out: Path) -> float:
    start = time.perf_counter()
    peer.run(query, out)
    return time.perf_counter() - start


def run(suite: Suite, binary: Path, settings: list[str], peers: dict[str, Peer], runs: int, work: Path) -> None:
    skep, out = Skep(binary, work / "warehouse", suite.tables), work / "out"
    headings = [*(f"skep, {name}" for name in settings), *peers, *(f"Ratio, {name}" for name in settings)]
    print("|Query|" + "|".join(headings) + "|\n" + "|---" * (1 + len(headings)) + "|")
    ratios: dict[str, list[float]] = {name: [] for name in settings}
    wrong = []
    for query in suite.queries:
        if query.skep_setup:
            skep.execute(query.skep_setup)
        results = {name: best_of(runs, out, query, partial(skep.run, query, out, SETTINGS[name])) for name in settings}
        for name, engine in peers.items():
            try:
                results[name] = best_of(runs, out, query, partial(timed, engine, query, out))
            except Exception as error:
                print(f"{name} cannot run {query.name}: {str(error)[:200]}", file=sys.stderr)
        expected = results[settings[0]][1]
        wrong += [f"{query.name}: {name}" for name, (_, rows) in results.items() if not answers.agree(rows, expected)]
        fastest = min((results[name][0] for name in peers if name in results), default=float("nan"))
        for name in settings:
            ratios[name].append(fastest / results[name][0])
        cells = [f"{results[name][0]:.3f}" if name in results else "fails" for name in [*settings, *peers]]
        print(f"|{query.name}|" + "|".join(cells + [f"{row[-1]:.2f}x" for row in ratios.values()]) + "|", flush=True)
    for label, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", min)):
        cells = [""] * len([*settings, *peers]) + [f"{summary(row):.2f}x" for row in ratios.values()]
        print(f"|{label}|" + "|".join(cells) + "|")
    shutil.rmtree(out, ignore_errors=True)
    if wrong:
        sys.exit("These rows differ from skep's:\n" + "\n".join(wrong))
