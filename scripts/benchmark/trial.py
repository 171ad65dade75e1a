"""Runs experiments, checks that each technique keeps the rows, and prints a Markdown table."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .setup import ROOT
from .skep import Skep
from .suite import Query, Table
from .techniques import Experiment, Variant

HEADING = ["Experiment", "Before", "After", "Gain", "The articles'", "Jobs", "Rows shuffled", "Busiest reducer"]
HEADING += ["Critical path", "Its gain"]

WHOLE_SHUFFLES = ["hive.transpose.aggr.join=false", "skep.join.filter.by.keys=false"]
"""These rules shrink a join's input before the shuffle, and would leave the techniques no skew or shuffle to cure."""


@dataclass
class Measured:
    seconds: float
    cpu_seconds: list[list[float]]
    """By phase of its jobs, and then by task."""
    reducer_rows: list[list[int]]
    """By job, and then by reducer."""

    @property
    def shuffled(self) -> int:
        return sum(map(sum, self.reducer_rows))

    @property
    def busiest(self) -> str:
        """Its share of the largest shuffle."""
        rows = max(self.reducer_rows, key=sum)
        return f"{max(rows) / sum(rows):.0%}" if sum(rows) else "none"


def run(
    experiments: list[Experiment], tables: list[Table], binary: Path, work: Path, runs: int, settings: list[str]
) -> None:
    folder = work / "experiments"
    skep = Skep(binary, folder / "warehouse", tables)
    print_row(HEADING)
    print_row(["---"] * len(HEADING))
    for experiment in experiments:
        if experiment.setup:
            skep.execute(experiment.setup)
        sides = [(experiment.before, folder / "before"), (experiment.after, folder / "after")]
        # In turns, so that a slow spell of the machine falls on both.
        rounds = [[measure(skep, variant, out, settings) for variant, out in sides] for _ in range(runs)]
        before, after = (min(side, key=lambda one: one.seconds) for side in zip(*rounds, strict=True))
        path_before, path_after = map(critical_path, zip(*rounds, strict=True))

        if len({digest(out) for _, out in sides}) != 1:
            raise SystemExit(f"{experiment.name}: the rows differ; see {folder}")
        if experiment.shuffles_nothing and any(after.reducer_rows):
            raise SystemExit(f"{experiment.name}: a job had reducers")
        print_row(
            [
                experiment.name,
                f"{before.seconds:.2f} s",
                f"{after.seconds:.2f} s",
                f"{before.seconds / after.seconds:.2f}x",
                experiment.articles_gain,
                f"{len(before.reducer_rows)} → {len(after.reducer_rows)}",
                f"{before.shuffled:,} → {after.shuffled:,}",
                f"{before.busiest} → {after.busiest}",
                f"{path_before:.3f} → {path_after:.3f} s",
                f"{path_before / path_after:.2f}x",
            ]
        )
    shutil.rmtree(folder)


def critical_path(runs: tuple[Measured, ...]) -> float:
    """The slowest task of each phase. Each counts with its best run, or the slowest would only be the unluckiest."""
    phases = zip(*(run.cpu_seconds for run in runs), strict=True)
    return sum(max(map(min, zip(*phase, strict=True)), default=0) for phase in phases)


def measure(skep: Skep, variant: Variant, out: Path, settings: list[str]) -> Measured:
    shutil.rmtree(out, ignore_errors=True)
    report = out.with_suffix(".json")
    flags = ["--report", str(report), *(f"-D{setting}" for setting in [*WHOLE_SHUFFLES, *settings])]
    flags += [word for name in variant.conf for word in ("-i", str(ROOT / f"jobs/conf/{name}.hql"))]
    seconds = skep.run(Query("", variant.sql), out, flags)
    jobs = json.loads(report.read_text())["statements"][-1]["jobs"]
    cpu = [[task["cpu_seconds"] for task in job[phase]] for job in jobs for phase in ("map_tasks", "reduce_tasks")]
    return Measured(seconds, cpu, [[task["input_rows"] for task in job["reduce_tasks"]] for job in jobs])


def digest(folder: Path) -> tuple[int, int]:
    """The number of lines in the folder's files, and a hash that ignores their order."""
    lines = pl.scan_csv(folder / "*", has_header=False, separator="\x01", quote_char=None, schema={"line": pl.String})
    count, total = lines.select(pl.len(), pl.col("line").hash().sum()).collect(engine="streaming").row(0)
    return count, total


def print_row(cells: list[str]) -> None:
    print(f"|{'|'.join(cells)}|", flush=True)
