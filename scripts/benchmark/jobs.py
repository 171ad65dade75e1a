"""Word count and TeraSort, on skep and its peers.

Every engine reads the same files and writes text. skep, DuckDB and `sort` get the same memory. Polars has no such
limit, and takes what it likes.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

MEMORY_MB = 512
VOCABULARY = 500_000
WORDS_PER_LINE = 12

Run = Callable[[Path], object]
"""Writes the result to files in a folder that does not exist yet."""


@dataclass
class Job:
    name: str
    engines: dict[str, Run]
    is_ordered: bool


def skep_job(skep: Path, name: str, source: str | Path, out: Path) -> None:
    subprocess.run([skep, "job", "-S", "-D", f"skep.memory={MEMORY_MB}m", name, source, out], check=True)


def with_duckdb(query: str, source: Path, out: Path) -> None:
    """`query` reads the column `line` of `lines`."""
    out.mkdir()
    config = {"memory_limit": f"{MEMORY_MB}MiB", "temp_directory": str(out.with_name("spills"))}
    with duckdb.connect(config={**config, "preserve_insertion_order": False}) as connection:
        dialect = "delim='\t', quote='', escape='', header=false, auto_detect=false"
        lines = f"read_csv($source, columns={{'line': 'varchar'}}, {dialect})"
        copy = f"copy (with lines as (from {lines}) {query}) to $out (delimiter '\t', quote '', header false)"
        connection.execute(copy, {"source": str(source / "part-*"), "out": str(out / "rows")})


def with_polars(query: Callable[[pl.LazyFrame], pl.LazyFrame], source: Path, out: Path) -> None:
    out.mkdir()
    lines = pl.scan_csv(
        source / "part-*", has_header=False, separator="\t", schema={"line": pl.String}, quote_char=None
    )
    query(lines).sink_csv(out / "rows", include_header=False, separator="\t", quote_style="never", engine="streaming")


def with_shell(pipeline: str, source: Path, out: Path) -> None:
    """`pipeline` finds the files in `"$@"`."""
    out.mkdir()
    with (out / "rows").open("wb") as rows:
        command = ["bash", "-o", "pipefail", "-c", pipeline, "bash", *map(str, parts(source))]
        subprocess.run(command, stdout=rows, check=True, env={**os.environ, "LC_ALL": "C"})


def write_text(folder: Path, size: int, seed: int) -> None:
    """Random words whose frequencies follow Zipf's law, and of which the common ones are short."""
    random = np.random.default_rng(seed)
    ranks = np.arange(1, VOCABULARY + 1)
    lengths = 1 + random.poisson(1 + np.log(ranks) * 0.55)
    words = pl.Series([random.integers(97, 123, length, dtype=np.uint8).tobytes().decode() for length in lengths])
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "part-0").open("wb") as text:
        while text.tell() < size:
            picks = (VOCABULARY ** random.random((WORDS_PER_LINE, 100_000))).astype(np.int64) - 1
            lines = pl.DataFrame({str(place): words.gather(column) for place, column in enumerate(picks)})
            text.write(lines.write_csv(include_header=False, separator=" ").encode())
    (folder / "_SUCCESS").touch()


def word_count(skep: Path, work: Path, scale: float, seed: int) -> Job:
    text = work / f"text-{scale:g}-{seed}"
    if not (text / "_SUCCESS").exists():
        write_text(text, int(scale * 1e9), seed)

    def count(lines: pl.LazyFrame) -> pl.LazyFrame:
        return lines.select(pl.col("line").str.split(" ").explode()).group_by("line").len()

    sql = "select word, count(*) from (select unnest(string_split(line, ' ')) as word from lines) group by word"
    awk = """awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (word in n) print word "\t" n[word] }' "$@" """
    engines: dict[str, Run] = {
        "skep": partial(skep_job, skep, "wordcount", text),
        "duckdb": partial(with_duckdb, sql, text),
        "polars": partial(with_polars, count, text),
        "gnu": partial(with_shell, awk, text),
    }
    return Job(f"Word count, {scale:g} GB", engines, is_ordered=False)


def tera_sort(skep: Path, work: Path, scale: float, _seed: int) -> Job:
    """Ties between keys would be broken by the row numbers that follow them, so sorting whole lines is the same."""
    records = work / f"records-{scale:g}"
    if not records.exists():
        skep_job(skep, "teragen", str(int(scale * 20e6)), records)
    engines: dict[str, Run] = {
        "skep": partial(skep_job, skep, "terasort", records),
        "duckdb": partial(with_duckdb, "from lines order by line", records),
        "polars": partial(with_polars, lambda lines: lines.sort("line"), records),
        "gnu": partial(with_shell, f'sort --buffer-size={MEMORY_MB}M "$@"', records),
    }
    return Job(f"TeraSort, {2 * scale:g} GB", engines, is_ordered=True)


def parts(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("_"))


def digest(out: Path, is_ordered: bool) -> str:
    total = hashlib.sha1()
    if is_ordered:
        for path in parts(out):
            with path.open("rb") as part:
                while block := part.read(1 << 20):
                    total.update(block)
    else:
        total.update(b"\n".join(sorted(line for path in parts(out) for line in path.read_bytes().splitlines())))
    return total.hexdigest()


def seconds(run: Run, out: Path) -> float:
    shutil.rmtree(out, ignore_errors=True)
    # One run's unwritten pages should not slow the next.
    os.sync()
    start = time.perf_counter()
    run(out)
    return time.perf_counter() - start


def compare(jobs: list[Job], peers: list[str], runs: int, work: Path) -> None:
    out, names = work / "out", ["skep", *peers]
    print("|Job|" + "|".join(names) + "|Ratio|\n" + "|---" * (2 + len(names)) + "|")
    for job in jobs:
        times, digests = {}, set()
        for name in names:
            times[name] = min(seconds(job.engines[name], out) for _ in range(runs))
            digests.add(digest(out, job.is_ordered))
            if len(digests) > 1:
                sys.exit(f"{job.name}: the result of {name} in {out} differs from skep's")
        ratio = min((times[name] for name in peers), default=float("nan")) / times["skep"]
        print(f"|{job.name}|" + "|".join(f"{time:.2f}" for time in times.values()) + f"|{ratio:.2f}x|", flush=True)
    shutil.rmtree(out, ignore_errors=True)
