"""Random tables. All have the same column names, and differ in types, layout and how their values are spread."""

import random
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .dialect import Kind, Row, Value, literal

# k, j and s are the usual keys. d holds numbers as text. p may be the partition column.
COLUMNS = {
    "k": Kind.INT,
    "j": Kind.INT,
    "s": Kind.STRING,
    "v": Kind.INT,
    "n": Kind.NUMBER,
    "d": Kind.STRING,
    "t": Kind.DATE,
    "p": Kind.INT,
}

# Around 8 and 12 bytes, where keys stop fitting in a word and strings in a view, and long ones that differ late.
STRINGS = ["a", "b", "", "ab", "a ", "é", "abcdefg", "abcdefgh", "abcdefghijkl", "abcdefghijklm", "abcdefghijklmn"]
STRINGS += ["x" * 70 + "1", "x" * 70 + "2"]
DATES = ["2013-10-11", "2013-10-12", "1969-12-31", "2020-02-29"]
# Far from the other keys, which rules out a table indexed by the key.
FAR_KEY = 5_000_000_000

# What multi-inserts write to.
TARGET_KINDS = [Kind.INT, Kind.STRING, Kind.NUMBER]
TARGETS = {"o0": "", "o1": "clustered by (a) sorted by (b) into 3 buckets", "o2": "partitioned by (p int)"}


@dataclass(frozen=True)
class Table:
    name: str
    types: list[str]
    is_partitioned: bool
    # The clauses of CREATE TABLE for buckets and format.
    layout: str
    # Each INSERT adds a file to each bucket.
    inserts: int
    rows: list[Row]

    def script(self, folder: Path | None) -> str:
        """Creates and fills the table, from files written to `folder`, or else from VALUES."""
        columns = [f"{name} {data_type}" for name, data_type in zip(COLUMNS, self.types, strict=True)]
        partitioning = f"partitioned by ({columns.pop()}) " if self.is_partitioned else ""
        script = f"create table {self.name} ({', '.join(columns)}) {partitioning}{self.layout};\n"
        insert = f"insert into {self.name}{' partition (p)' if self.is_partitioned else ''}"
        for part in range(min(self.inserts, len(self.rows))):
            rows = self.rows[part :: self.inserts]
            if folder:
                source = f"{self.name}_{part}"
                write_rows(folder / source, rows)
                fields = ", ".join(f"{name} {kind.value}" for name, kind in COLUMNS.items())
                script += f"create external table {source} ({fields}) location '{folder / source}';\n"
                script += f"{insert} select * from {source};\n"
            else:
                script += f"{insert} values {', '.join('(' + ', '.join(map(literal, row)) + ')' for row in rows)};\n"
        return script


def write_rows(folder: Path, rows: list[Row]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = ("\x01".join("\\N" if value is None else str(value) for value in row) + "\n" for row in rows)
    (folder / "rows").write_text("".join(lines), encoding="utf-8")


def setup_script(tables: list[Table], folder: Path | None, with_targets: bool = True) -> str:
    targets = [f"create table {name} (a bigint, b string, c double) {how};\n" for name, how in TARGETS.items()]
    filled = [table.script(folder) for table in tables]
    return "".join(["set hive.exec.dynamic.partition.mode=nonstrict;\n", *filled, *(targets if with_targets else [])])


def in_sqlite(tables: list[Table]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    types = {Kind.INT: "integer", Kind.NUMBER: "real", Kind.STRING: "text", Kind.DATE: "text"}
    for table in tables:
        database.execute(f"create table {table.name} ({', '.join(f'{c} {types[k]}' for c, k in COLUMNS.items())})")
        database.executemany(f"insert into {table.name} values ({', '.join('?' * len(COLUMNS))})", table.rows)
        for key in "kjs" if len(table.rows) > 1000 else "":
            database.execute(f"create index {table.name}_{key} on {table.name} ({key})")
    return database


def generate(rng: random.Random, is_large: bool) -> list[Table]:
    """Six tables, most of which agree on a key type and a layout, as bucket joins need."""
    sizes = [rng.choice([0, 1, 3, 8, 12, 12, 20, 20, 30, 45]) for _ in range(6)]
    if is_large:
        sizes[:4] = [rng.randint(20_000, 40_000), rng.randint(9_000, 20_000), rng.randint(4_000, 9_000), 300]
    elif rng.random() < 0.3:
        # A join indexes a range only among 64 rows or more.
        sizes[:2] = [rng.randint(70, 140), rng.randint(70, 90)]
    usual_types, usual_buckets = types(rng, is_large), buckets(rng)
    tables = []
    for number, size in enumerate(sizes):
        own_types = usual_types if rng.random() < 0.8 else types(rng, is_large)
        layout = rng.choice(["", buckets(rng)] + [usual_buckets] * 6)
        layout = layout.format(rng.choice([1, 2, 2, 2, 4, 4, 4, 8, 3]))
        layout += rng.choice([""] * 6 + [" stored as orc", " stored as parquet"])
        layout += rng.choice([""] * 9 + [" tblproperties ('bucketing_version'='2')"])
        # Two large tables with one hot key would have too many pairs.
        rows = random_rows(rng, size, own_types, may_skew=number == 0 or size < 100)
        tables.append(Table(f"t{number}", own_types, rng.random() < 0.3, layout, rng.choice([1, 1, 2]), rows))
    return tables


def types(rng: random.Random, is_large: bool) -> list[str]:
    integers = ["int", "bigint"] if is_large else ["int", "int", "bigint", "smallint"]
    k, j = rng.choice(integers), rng.choice(integers)
    text, number = rng.choice(["string", "string", "varchar(99)"]), ["double", "decimal(9,2)", "decimal(24,4)"]
    return [k, j, text, "int", rng.choice(number), "string", "date", "int"]


def buckets(rng: random.Random) -> str:
    by, order = rng.choice(
        [("k", "k")] * 10 + [("k", ""), ("k", "k desc"), ("s", "s"), ("k", "k, j"), ("k, j", "k, j"), ("j", "k")]
    )
    return f"clustered by ({by}){f' sorted by ({order})' if order else ''} into {{}} buckets"


def random_rows(rng: random.Random, count: int, own_types: list[str], may_skew: bool) -> list[Row]:
    def column(distinct: int, value: Callable[[int], Value]) -> list[Value]:
        nulls = rng.choice([0, 0, 0.1, 0.1, 0.2, 0.4] + [1] * (rng.random() < 0.2))
        hot = rng.choice([0, 0, 0.5]) if may_skew else 0
        numbers = [1 if rng.random() < hot else rng.randrange(distinct) for _ in range(count)]
        if rng.random() < 0.2:
            numbers.sort()
        return [None if rng.random() < nulls else value(number) for number in numbers]

    def key(data_type: str, distinct: int) -> list[Value]:
        far = rng.choice([distinct, distinct, distinct - 1]) if data_type == "bigint" else distinct
        return column(distinct, lambda number: FAR_KEY if number == far else number - 1)

    def string(number: int) -> str:
        return STRINGS[number % len(STRINGS)] + str(number // len(STRINGS) or "")

    many = max(count // 2, 6)
    columns = [
        key(own_types[0], rng.choice([many, 2 * many])),
        key(own_types[1], max(count // 8, 5)),
        column(max(many, len(STRINGS)), string),
        column(20, lambda number: number - 5),
        column(many * 2, lambda number: (number - 2) / rng.choice([1, 1, 4])),
        column(many, lambda number: rng.choice(["{}", "{}", "0{}", "{}.0"]).format(number)),
        column(len(DATES), DATES.__getitem__),
        column(3, int),
    ]
    rows = list(zip(*columns, strict=True))
    return rows + rng.sample(rows, min(count // 6, 50))
