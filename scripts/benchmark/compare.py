"""Runs a suite on every engine, checks the rows against skep's, and prints the times and ratios."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from .peers import PEERS, Peer
from .skep import TUNED, Skep
from .suite import Query, Suite

SETTINGS = {"skep tuned": TUNED, "skep default": []}

Digest = tuple[int, int]


def digest(out: Path, query: Query) -> Digest:
    """The number of lines in the folder's files, and a sum of their hashes."""
    files = sorted(path for path in out.rglob("[!._]*") if path.is_file() and path.stat().st_size)
    lines = []
    for path in files:
        text = pl.scan_csv(path, has_header=False, separator="\0", quote_char=None, schema={"line": pl.String})
        # Some engines leave a partition's value in its rows, as well as in its folder's name.
        value = path.parent.name.partition("=")[2] if query.partition_by else ""
        lines.append(text.select(pl.col("line").str.strip_suffix(f"\t{value}") + value))
    if not lines:
        return 0, 0
    rows = pl.concat(lines).with_row_index() if query.is_ordered else pl.concat(lines)
    count, total = rows.select(pl.len(), (pl.struct(pl.all()).hash() % 2**31).sum()).collect().row(0)
    return count, total


def best_of(runs: int, out: Path, query: Query, run: Callable[[], float]) -> tuple[float, Digest]:
    seconds = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        # One run's unwritten pages should not slow the next.
        os.sync()
        seconds.append(run())
    return min(seconds), digest(out, query)


def timed(peer: Peer, query: Query, out: Path) -> float:
    start = time.perf_counter()
    peer.run(query, out)
    return time.perf_counter() - start


def run(suite: Suite, binary: Path, peers: list[str], runs: int, work: Path) -> None:
    skep, out = Skep(binary, work / "warehouse", suite.tables), work / "out"
    engines = {name: PEERS[name](suite.tables) for name in peers}
    print("|Query|" + "|".join([*SETTINGS, *peers, "Tuned ratio", "Default ratio"]) + "|")
    print("|---" * (len(SETTINGS) + len(peers) + 3) + "|")
    ratios: dict[str, list[float]] = {name: [] for name in SETTINGS}
    wrong = []
    for query in suite.queries:
        if query.skep_setup:
            skep.execute(query.skep_setup)
        results = {
            name: best_of(runs, out, query, partial(skep.run, query, out, flags)) for name, flags in SETTINGS.items()
        }
        results |= {name: best_of(runs, out, query, partial(timed, engines[name], query, out)) for name in peers}
        wrong += [f"{query.name}: {name}" for name, (_, rows) in results.items() if rows != results["skep tuned"][1]]
        fastest = min((results[name][0] for name in peers), default=float("nan"))
        for name in SETTINGS:
            ratios[name].append(fastest / results[name][0])
        cells = [f"{seconds:.3f}" for seconds, _ in results.values()] + [f"{row[-1]:.2f}x" for row in ratios.values()]
        print(f"|{query.name}|" + "|".join(cells) + "|", flush=True)
    for label, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", min)):
        cells = [""] * (len(SETTINGS) + len(peers)) + [f"{summary(row):.2f}x" for row in ratios.values()]
        print(f"|{label}|" + "|".join(cells) + "|")
    shutil.rmtree(out, ignore_errors=True)
    if wrong:
        sys.exit("These rows differ from skep's under tuned.hql:\n" + "\n".join(wrong))
