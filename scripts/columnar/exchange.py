"""One table of every type, written by each program in each format and codec, and read by the others."""

import base64
import datetime
import random
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import orc, parquet

from .common import Cli, differing_column, hive_type, read_file

ROWS = 3000
PAIR = pa.struct([("times", pa.list_(pa.timestamp("ns"))), ("label", pa.utf8())])
TYPES = [
    *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
    *(pa.decimal128(5, 2), pa.decimal128(38, 10), pa.utf8(), pa.binary(), pa.date32(), pa.timestamp("ns")),
    *(pa.list_(pa.list_(pa.int32())), pa.map_(pa.utf8(), PAIR), pa.list_(PAIR), PAIR),
]
COLUMNS = ", ".join(f"c{at} {hive_type(arrow)}" for at, arrow in enumerate(TYPES)) + ", v varchar(9), c char(4)"
SCHEMA = pa.schema([*((f"c{at}", arrow) for at, arrow in enumerate(TYPES)), ("v", pa.utf8()), ("c", pa.utf8())])

# The codecs that each program can write. All can read the others' but for Hive 2, which has only its own.
HIVE_CODECS = {"orc": ["none", "zlib", "snappy"], "parquet": ["uncompressed", "gzip", "snappy"]}
CODECS = {file_format: [*codecs, "zstd", "lz4"] for file_format, codecs in HIVE_CODECS.items()}

# A zone with daylight saving, so that a timestamp that is converted wrongly shows.
ZONE = "America/Los_Angeles"

# Filters that Hive and skep check against statistics.
FILTERS = [
    "c3 > 0",
    "c9 >= 'b'",
    "c6 < 0",
    "c7 > 1",
    "c11 > date '2000-01-01'",
    "c12 > timestamp '2000-01-01 00:00:00'",
]


def value(arrow: pa.DataType, draw: random.Random) -> Any:
    types = pa.types
    if draw.random() < 0.1:
        return None
    if types.is_map(arrow):
        return [(key, value(arrow.item_type, draw)) for key in "abc"[: draw.randrange(4)]]
    if types.is_list(arrow):
        # In a text file, a list of one empty value or one NULL is ambiguous.
        return [value(arrow.value_type, draw) for _ in range(draw.choice([0, 2, 3]))]
    if types.is_struct(arrow):
        return {field.name: value(field.type, draw) for field in arrow}
    if types.is_integer(arrow):
        most = 2 ** (arrow.bit_width - 1)
        return draw.choice([-most, most - 1, draw.randrange(-100, 100), draw.randrange(-most, most)])
    if types.is_decimal(arrow):
        return Decimal(f"{draw.randrange(1 - 10**arrow.precision, 10**arrow.precision)}e-{arrow.scale}")
    if types.is_timestamp(arrow):
        # Around noon, which no clock skips. Hive 2 misreads ORC times before 1970 with under a millisecond.
        seconds = draw.randrange(-20_000, 20_000) * 86_400 + draw.randrange(36_000, 50_000)
        return seconds * 10**9 + draw.choice([0, 500_000_000, draw.randrange(10**6, 10**9)])
    if types.is_date(arrow):
        return datetime.date(1600, 1, 1) + datetime.timedelta(draw.randrange(3_000_000))
    if types.is_floating(arrow):
        return draw.randrange(-4000, 4000) / 8
    if types.is_boolean(arrow):
        return draw.random() < 0.5
    text = "".join(draw.choices("abcé世", k=draw.randrange(20)))
    return text.encode() if types.is_binary(arrow) else text


def as_text(item: Any, arrow: pa.DataType, depth: int = 2) -> str:
    """As a field of Hive's default text format."""
    types = pa.types
    if item is None:
        return r"\N"
    if types.is_map(arrow):
        return chr(depth).join(key + chr(depth + 1) + as_text(part, arrow.item_type, depth + 2) for key, part in item)
    if types.is_list(arrow):
        return chr(depth).join(as_text(part, arrow.value_type, depth + 1) for part in item)
    if types.is_struct(arrow):
        return chr(depth).join(as_text(item[field.name], field.type, depth + 1) for field in arrow)
    if types.is_timestamp(arrow):
        return f"{datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=item // 10**9)}.{item % 10**9:09}"
    return base64.b64encode(item).decode() if types.is_binary(arrow) else str(item)


def make_source(work: Path) -> pa.Table:
    draw = random.Random(1)
    rows = [[*(value(arrow, draw) for arrow in TYPES), "héllo"[: n % 6], "é世ab"] for n in range(ROWS)]
    lines = ("\x01".join(map(as_text, row, SCHEMA.types)) + "\n" for row in rows)
    (work / "source").mkdir()
    (work / "source/rows").write_text("".join(lines), encoding="utf-8")
    return pa.table(
        [pa.array(column, arrow) for column, arrow in zip(zip(*rows, strict=True), SCHEMA.types, strict=True)], SCHEMA
    )


def names(writer: str, codecs: dict[str, list[str]]) -> list[str]:
    return [f"{writer}_{file_format}_{codec}" for file_format in codecs for codec in codecs[file_format]]


def script(work: Path, written: list[str], read: list[str]) -> str:
    """Fills the `written` tables from the text, then prints that and the `read` ones, with a mark before each."""
    lines = [f"CREATE EXTERNAL TABLE IF NOT EXISTS source ({COLUMNS}) LOCATION '{work}/source'"]
    for name in written + read:
        _, file_format, codec = name.split("_")
        codec_property = "orc.compress" if file_format == "orc" else "parquet.compression"
        lines.append(
            f"CREATE EXTERNAL TABLE IF NOT EXISTS {name} ({COLUMNS}) STORED AS {file_format} LOCATION '{work}/{name}'"
            f" TBLPROPERTIES ('{codec_property}'='{codec.upper()}')"
        )
    if written:
        lines.append("FROM source " + " ".join(f"INSERT OVERWRITE TABLE {name} SELECT *" for name in written))
    lines.append("set hive.optimize.index.filter=true")
    for name in ["source", *read]:
        lines += ["SELECT '@@'", f"SELECT * FROM {name}", *(f"SELECT c4 FROM {name} WHERE {test}" for test in FILTERS)]
    return ";\n".join(lines)


def agreement(printed: str, read: list[str]) -> dict[str, bool]:
    source, *others = printed.split("@@\n")[1:]
    return {name: rows == source and rows.count("\n") > ROWS for name, rows in zip(read, others, strict=True)}


def run(skep: Cli, hive: Cli | None, work: Path) -> int:
    source = make_source(work)
    theirs = names("pyarrow", CODECS)
    for name in theirs:
        _, file_format, codec = name.split("_")
        (work / name).mkdir()
        if file_format == "orc":
            orc.write_table(source, work / name / "rows", compression=codec.replace("none", "uncompressed"))
        else:
            parquet.write_table(source, work / name / "rows", compression=codec.replace("uncompressed", "none"))

    # pyarrow shows INT96 timestamps in UTC.
    skep.run(script(work, names("skep", CODECS), []), "UTC")
    results: dict[str, dict[str, bool]] = {"pyarrow": {}}
    for name in names("skep", CODECS):
        found = pa.concat_tables(read_file(path, name.split("_")[1]) for path in sorted((work / name).glob("0*")))
        results["pyarrow"][name] = differing_column(source, found) is None
    if hive:
        ours = names("skep", HIVE_CODECS)
        skep.run(script(work, ours, []), ZONE)
        printed = hive.run(script(work, names("hive", HIVE_CODECS), ours), ZONE)
        results["Hive"] = agreement(printed, ours)
        theirs += names("hive", HIVE_CODECS)
    results["skep"] = agreement(skep.run(script(work, [], theirs), ZONE), theirs)

    for reader, tables in results.items():
        for name, is_equal in tables.items():
            print(f"{reader} reads {name}: {'equal' if is_equal else 'DIFFERENT'}")
    return int(not all(all(tables.values()) for tables in results.values()))
