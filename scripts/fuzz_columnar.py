#!/usr/bin/env python3
"""Fuzzes the ORC and Parquet readers with libFuzzer, guided by coverage. Needs pyarrow and a C++ compiler.

The inputs that it finds, and any that crash, stay under --work.
"""

import argparse
import datetime
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import orc, parquet

ROOT = Path(__file__).resolve().parents[1]
CRATE = ROOT / "mr-formats/fuzz"
PROBES = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"]

# The harness declares the same columns. Each has a type and a value for each number.
COLUMNS: list[tuple[Any, Callable[[int], Any]]] = [
    (pa.int64(), lambda n: n if n % 11 else n << 40),
    (pa.string(), lambda n: f"word {n % 9}"),
    (pa.bool_(), lambda n: n % 3 == 0),
    (pa.int8(), lambda n: n % 100),
    (pa.int32(), lambda n: 7 * n),
    (pa.float32(), lambda n: n / 2),
    (pa.float64(), lambda n: n / 3),
    (pa.binary(), lambda n: bytes(n % 20)),
    (pa.date32(), lambda n: datetime.date(1500 + 9 * n, 1, 1)),
    (pa.timestamp("ns"), lambda n: datetime.datetime(1950 + n, 1, 1, microsecond=n)),
    (pa.decimal128(7, 2), lambda n: Decimal(n) / 4),
    (pa.decimal128(38, 10), lambda n: Decimal(n) ** 12),
    (pa.list_(pa.string()), lambda n: ["item"] * (n % 3)),
    (pa.map_(pa.int32(), pa.string()), lambda n: [(key, "value") for key in range(n % 3)]),
    (pa.struct([("a", pa.int32()), ("b", pa.string())]), lambda n: {"a": n, "b": None}),
]
ORC_OPTIONS: list[dict[str, Any]] = [
    {"file_version": "0.11"},
    {"dictionary_key_size_threshold": 1.0, "row_index_stride": 2000, "bloom_filter_columns": [1]},
    *({"compression": codec} for codec in ("snappy", "zlib")),
]
PARQUET_OPTIONS: list[dict[str, Any]] = [
    {"compression": "none", "use_dictionary": False, "use_deprecated_int96_timestamps": True},
    {"compression": "none", "data_page_version": "2.0", "store_decimal_as_integer": True},
    {"compression": "none", "write_page_index": True, "max_rows_per_page": 2000},
    {"compression": "snappy"},
]


def write_seeds(folder: Path) -> None:
    """Files of a column or two, so that most changes land in values that are read. The long ones have indexes."""
    for position in range(len(COLUMNS)):
        for rows, repeats in ((40, 1), (9000, 500)):
            numbers = [None if row // repeats % 7 == 5 else row // repeats for row in range(rows)]
            arrays = {}
            for at in {0, position}:
                kind, value = COLUMNS[at]
                arrays[f"c{at}"] = pa.array([None if n is None else value(n) for n in numbers], kind)
            table, name = pa.table(arrays), f"{folder}/{position}-{rows}"
            for number, options in enumerate(ORC_OPTIONS):
                orc.write_table(table, f"{name}-{number}.orc", **options)
            for number, options in enumerate(PARQUET_OPTIONS):
                parquet.write_table(table, f"{name}-{number}.parquet", store_schema=False, **options)


def build(work: Path) -> Path:
    # The workspace's versions of the libraries.
    shutil.copy(ROOT / "Cargo.lock", CRATE)
    flags = ["-Cpasses=sancov-module", *(f"-Cllvm-args=-sanitizer-coverage-{probe}" for probe in PROBES)]
    # With a target named, build scripts are compiled without the probes.
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], cwd=ROOT, text=True).strip()
    command = ["cargo", "build", "--quiet", "--examples", "--target", host, "--target-dir", str(work)]
    subprocess.run(command, cwd=CRATE, env=os.environ | {"RUSTFLAGS": " ".join(flags)}, check=True)
    return work / host / "debug/examples/columnar"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seconds", nargs="?", type=int, default=600)
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), default=ROOT / "target/fuzz")
    args = parser.parse_args()
    corpus = args.work / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    write_seeds(corpus)
    options = [f"-max_total_time={args.seconds}", "-max_len=8192", "-timeout=10", f"-artifact_prefix={args.work}/"]
    # With a backtrace asked for, even a panic that is caught in the Parquet library would count as a crash.
    return subprocess.run([build(args.work), corpus, *options], env=os.environ | {"RUST_BACKTRACE": "0"}).returncode


if __name__ == "__main__":
    sys.exit(main())
