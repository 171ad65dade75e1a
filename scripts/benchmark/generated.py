"""Parquet tables that a TPC generator makes, flat or partitioned, and copies of tables in other formats."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
from pyarrow import orc

from .peers import Polars
from .suite import Table

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def hive_type(kind: pl.DataType) -> str:
    if isinstance(kind, pl.Decimal):
        return f"decimal({kind.precision},{kind.scale})"
    if isinstance(kind, pl.Datetime):
        return "timestamp"
    return {"Int64": "bigint", "Int32": "int", "Int16": "smallint", "String": "string", "Date": "date"}[str(kind)]


def table(generator: list[str], folder: Path, name: str, scale: float) -> Table:
    """`generator` is a program of this Python environment, and its subcommand if it needs one."""
    flat = Table(name, folder / "parquet" / name, {}, format="parquet")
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


def as_orc(flat: Table, folder: Path, codec: str) -> Table:
    """A Parquet table's rows, from pyarrow's writer with Hive's rule for dictionaries."""
    result = replace(flat, folder=folder / f"orc-{codec}" / flat.name, format="orc")
    if not result.file.exists():
        result.folder.mkdir(parents=True, exist_ok=True)
        unfinished = result.folder / ".unfinished"
        rows = pl.read_parquet(flat.file).to_arrow(compat_level=pl.CompatLevel.oldest())
        orc.write_table(rows, unfinished, compression=codec, dictionary_key_size_threshold=0.8)
        unfinished.rename(result.file)
    return result


def as_parquet(text: Table) -> Table:
    result = replace(text, folder=text.folder.with_suffix(".parquet"), format="parquet")
    if not result.file.exists():
        unfinished = result.folder / ".unfinished"
        Polars([text]).scan(text.name).sink_parquet(unfinished, compression="snappy", mkdir=True)
        unfinished.rename(result.file)
    return result
