"""Runs a suite on every engine, checks the rows, and prints the times and ratios."""

import math
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import answers
from .peers import Peer
from .setup import SETTINGS
from .skep import Skep
from .suite import Answer, Query, Suite


@dataclass
class Result:
    """Without rows, the engine was stopped after these seconds, or failed if they are NaN."""

    seconds: float
    rows: Answer | None = None
    fault: str | None = None
    """What is wrong with the rows, or why the engine failed."""

    def __str__(self) -> str:
        if self.rows is None:
            return "fails" if self.fault else f">{self.seconds:g}"
        return f"({self.seconds:.3f})" if self.fault else f"{self.seconds:.3f}"


@dataclass
class Ratio:
    value: float
    is_upper_bound: bool

    def __str__(self) -> str:
        if math.isnan(self.value):
            return ""
        return f"{'<' if self.is_upper_bound else ''}{self.value:.{3 if self.value < 0.1 else 2}f}x"


def best_of(runs: int, out: Path, query: Query, run: Callable[[], float]) -> tuple[float, Answer]:
    seconds = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        # One run's unwritten pages should not slow the next.
        os.sync()
        seconds.append(run())
    return min(seconds), answers.read(out, query)


def attempt(runs: int, out: Path, query: Query, run: Callable[[], float], time_limit: float | None) -> Result:
    try:
        return Result(*best_of(runs, out, query, run))
    except TimeoutError:
        return Result(time_limit or math.nan)
    except Exception as error:
        return Result(math.nan, fault=f"fails: {str(error) or type(error).__name__}")


def accept_shared_answers(results: list[Result], peers: list[Result]) -> None:
    """The reference divides decimals as doubles, which can break a tie. Rows that two peers agree on are right too."""
    answered = [peer.rows for peer in peers if peer.rows is not None and peer.fault]
    for result in results:
        if (
            result.fault
            and result.rows is not None
            and sum(answers.agree_in_order(result.rows, rows) for rows in answered) >= 2
        ):
            result.fault = None


def ratio(ours: Result, peers: list[Result]) -> Ratio:
    fastest = min((peer.seconds for peer in peers if peer.rows is not None and not peer.fault), default=math.nan)
    return Ratio(math.nan if ours.fault else fastest / ours.seconds, ours.rows is None)


def summary(ratios: list[Ratio], summarise: Callable[[list[float]], float]) -> Ratio:
    """There is none unless every query has a ratio: leaving one out would flatter the rest."""
    values = [ratio.value for ratio in ratios]
    value = math.nan if any(map(math.isnan, values)) else summarise(values)
    return Ratio(value, any(ratio.is_upper_bound for ratio in ratios))


def run(suite: Suite, skep: Skep, settings: list[str], peers: dict[str, Peer], runs: int, work: Path) -> None:
    headings = [*(f"skep, {name}" for name in settings), *peers, *(f"Ratio, {name}" for name in settings)]
    print("|Query|" + "|".join(headings) + "|\n" + "|---" * (1 + len(headings)) + "|")
    ratios: dict[str, list[Ratio]] = {name: [] for name in settings}
    wrong = []
    for query in suite.queries:
        out = query.folder(work)
        if query.skep_setup:
            skep.execute(query.skep_setup)
        engines = {name: partial(skep.run, query, out, SETTINGS[name]) for name in settings}
        engines |= {name: partial(peer.timed, query, out) for name, peer in peers.items()}
        results = {name: attempt(runs, out, query, engine, skep.time_limit) for name, engine in engines.items()}
        shutil.rmtree(out, ignore_errors=True)
        finished = [(result, result.rows) for result in results.values() if result.rows is not None]
        if finished:
            check = suite.reference(query) if suite.reference else answers.same_as(finished[0][1])
            for result, rows in finished:
                result.fault = check(rows)
            if suite.reference:
                accept_shared_answers(list(results.values()), [results[peer] for peer in peers])
        for name, result in results.items():
            if result.fault:
                message = f"{query.name}, {name}: {result.fault}"[:600]
                print(message, file=sys.stderr)
                # Without a reference, there is no telling whether skep or the peer has the right rows.
                if name in settings or (result.rows is not None and not suite.reference):
                    wrong.append(message)
        for name in settings:
            ratios[name].append(ratio(results[name], [results[peer] for peer in peers]))
        print_row([query.name, *results.values(), *(column[-1] for column in ratios.values())])
    for label, summarise in (("Geometric mean", statistics.geometric_mean), ("Worst", min)):
        print_row([label, *[""] * len([*settings, *peers]), *(summary(row, summarise) for row in ratios.values())])
    if wrong:
        sys.exit("Wrong rows or errors:\n" + "\n".join(wrong))


def print_row(cells: list[object]) -> None:
    print(f"|{'|'.join(map(str, cells))}|", flush=True)
