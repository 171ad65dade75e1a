"""Running a CLI, and Arrow's types as Hive's."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import orc, parquet


class Refused(Exception):
    """A script failed. The message is what the CLI said."""


@dataclass
class Cli:
    command: list[str]

    def run(self, script: str, zone: str = "UTC") -> str:
        environment = os.environ | {"TZ": zone, "LC_ALL": "C.UTF-8", "_JAVA_OPTIONS": f"-Duser.timezone={zone}"}
        done = subprocess.run([*self.command, "-S", "-e", script], env=environment, capture_output=True, check=False)
        if done.returncode != 0:
            raise Refused(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode(errors="backslashreplace")


def read_file(path: Path, file_format: str) -> pa.Table:
    return orc.ORCFile(path).read() if file_format == "orc" else parquet.ParquetFile(path).read()


def hive_type(arrow: pa.DataType) -> str:
    """A type of Hive's that holds every value. STRING stands in for those that skep should refuse."""
    types = pa.types
    if types.is_map(arrow):
        return f"map<{hive_type(arrow.key_type)},{hive_type(arrow.item_type)}>"
    if types.is_list(arrow) or types.is_large_list(arrow):
        return f"array<{hive_type(arrow.value_type)}>"
    if types.is_struct(arrow):
        return "struct<" + ",".join(f"`{field.name}`:{hive_type(field.type)}" for field in arrow) + ">"
    if types.is_decimal(arrow):
        return f"decimal({arrow.precision},{arrow.scale})"
    if types.is_timestamp(arrow):
        return "timestamp"
    if "binary" in str(arrow):
        return "binary"
    names = {
        "boolean": [pa.bool_()],
        "tinyint": [pa.int8()],
        "smallint": [pa.int16(), pa.uint8()],
        "int": [pa.int32(), pa.uint16(), pa.null()],
        "bigint": [pa.int64(), pa.uint32()],
        "decimal(20,0)": [pa.uint64()],
        "float": [pa.float16(), pa.float32()],
        "double": [pa.float64()],
        "date": [pa.date32()],
    }
    return next((name for name, held in names.items() if arrow in held), "string")


def comparable(arrow: pa.DataType, times: pa.DataType) -> pa.DataType:
    """The type to cast to, so that equal values from any writer print the same in Python."""
    types = pa.types
    if types.is_map(arrow):
        return pa.map_(comparable(arrow.key_type, times), comparable(arrow.item_type, times))
    if types.is_list(arrow) or types.is_large_list(arrow):
        return pa.list_(comparable(arrow.value_type, times))
    if types.is_struct(arrow):
        return pa.struct([(field.name, comparable(field.type, times)) for field in arrow])
    if types.is_timestamp(arrow):
        return times
    return {pa.uint64(): pa.decimal128(20, 0), pa.float16(): pa.float32()}.get(arrow, arrow)


def differing_column(expected: pa.Table, found: pa.Table) -> str | None:
    """Compares by position. NaN equals NaN, and the names of fields may differ in case."""

    def values(column: pa.ChunkedArray) -> str:
        for times in (pa.timestamp("ns"), pa.int64()):
            column = column.cast(comparable(column.type, times), safe=False)
        return repr(column.to_pylist())

    for name, wanted, got in zip(expected.column_names, expected.columns, found.columns, strict=True):
        if pa.types.is_decimal(wanted.type) and wanted.type == pa.decimal128(38, 6):
            got = got.cast(wanted.type, safe=False)
        if not wanted.equals(got):
            fold = str.lower if "struct" in str(wanted.type) else str
            if fold(values(wanted)) != fold(values(got)):
                return str(name)
    return None
