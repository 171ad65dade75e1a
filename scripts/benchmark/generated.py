"""Parquet tables that a TPC generator makes, flat or partitioned."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl

from .suite import Table

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def hive_type(kind: pl.DataType) -> str:
    if isinstance(kind, pl.Decimal):
        return f"decimal({kind.precision},{kind.scale})"
    return {"Int64": "bigint", "Int32": "int", "String": "string", "Date": "date"}[str(kind)]


def table(generator: list[str], folder: Path, name: str, scale: float) -> Table:
    """`generator` is a program of this Python environment, and its subcommand if it needs one."""
    flat = Table(name, folder / "parquet" / name, {}, is_parquet=True)
    if not flat.file.exists():
        program, *subcommand = generator
        command = [str(Path(sys.executable).with_name(program)), *subcommand, "parquet", "--quiet", "--overwrite"]
        options = [f"--scale-factor={scale}", f"--tables={name}", f"--output-dir={flat.folder}"]
        subprocess.run(command + options, check=True)
        (flat.folder / f"{name}.parquet").rename(flat.file)
    flat.columns = {column: hive_type(kind) for column, kind in pl.read_parquet_schema(flat.file).items()}
    return flat


def partitioned(flat: Table, folder: Path, key: str) -> Table:
    """The same rows in Hive's layout, with one file for each value of `key`."""
    result = replace(flat, folder=folder / "partitioned" / flat.name, partition_key=key)
    if not result.folder.exists():
        unfinished = result.folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        for (value,), rows in pl.read_parquet(flat.file).group_by(key):
            partition = unfinished / f"{key}={NULL_PARTITION if value is None else value}"
            rows.write_parquet(partition / flat.file.name, compression="snappy", mkdir=True)
        unfinished.rename(result.folder)
    return result
