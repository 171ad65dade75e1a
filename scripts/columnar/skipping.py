"""Files of skep's with many pages and index groups, read by the others under filters that those can answer."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from pyarrow import compute, dataset

from .common import Cli

ROWS = 300_000
MOST_GROWTH = 1.1

# Most rise with `n`, so that bounds rule rows out. Only a Bloom filter can for `code` and `word`.
COLUMNS = {
    "n": ("int", "n"),
    "big": ("bigint", "n * 100003L - 9000000000"),
    "real": ("double", "n / 4"),
    "price": ("decimal(9,2)", "n * 0.25BD - 1000"),
    "total": ("decimal(30,4)", "n * 100000000000000000000.0625BD"),
    "label": ("string", "concat('étiquette ', lpad(n div 3, 6, '0'))"),
    "day": ("date", "date_add('1950-01-01', int(n div 10))"),
    "gaps": ("int", "if(n between 123000 and 123400, null, n % 50)"),
    "code": ("bigint", "n * 7919L % 1000003"),
    "word": ("string", "concat('wörd', n * 104729L % 100003)"),
}
FILTERS: list[tuple[str, str, Any]] = [
    ("n", "=", 250_000),
    ("n", "<", 10_001),
    ("big", ">", 20_990_000_000),
    ("real", "=", 5000.25),
    ("price", "<", Decimal("-990.00")),
    ("total", "=", Decimal("16000000000000000000010000.0000")),
    ("label", "=", "étiquette 066666"),
    ("label", ">", "étiquette 099990"),
    ("day", "=", datetime.date(1969, 12, 31)),
    ("gaps", "is", None),
    ("code", "=", 7919),
    ("word", "=", "wörd4726"),
]
STORED = {
    "orc": "ORC LOCATION '{folder}' TBLPROPERTIES ('orc.bloom.filter.columns'='code,word')",
    "parquet": "PARQUET LOCATION '{folder}' TBLPROPERTIES ('parquet.compression'='SNAPPY')",
    "text": "TEXTFILE LOCATION '{folder}'",
}


def declare(name: str, file_format: str, work: Path) -> str:
    columns = ", ".join(f"`{column}` {hive}" for column, (hive, _) in COLUMNS.items())
    stored = STORED[file_format].format(folder=work / name)
    return f"CREATE EXTERNAL TABLE IF NOT EXISTS {name} ({columns}) STORED AS {stored};"


def literal(value: Any) -> str:
    forms = {str: "'{}'", Decimal: "{}BD", datetime.date: "DATE '{}'", type(None): "NULL"}
    return forms.get(type(value), "{}").format(value)


def answers(cli: Cli, name: str, file_format: str, work: Path) -> list[str]:
    queries = (
        f"SELECT '@', count(*), sum(n) FROM {name} WHERE `{column}` {test} {literal(value)};"
        for column, test, value in FILTERS
    )
    printed = cli.run(f"{declare(name, file_format, work)} set hive.optimize.index.filter=true; {' '.join(queries)}")
    return [line for line in printed.splitlines() if line.startswith("@")]


def arrow_answers(name: str, file_format: str, work: Path) -> list[str]:
    files, found = dataset.dataset(work / name, format=file_format), []
    for column, test, value in FILTERS:
        field = compute.field(column)
        compare = {"=": field.__eq__, "<": field.__lt__, ">": field.__gt__}.get(test)
        numbers = files.to_table(["n"], filter=compare(value) if compare else field.is_null())["n"]
        found.append(f"@\t{len(numbers)}\t{compute.sum(numbers)}")
    return found


def bytes_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("0*"))


def run(skep: Cli, hive: Cli | None, spark: Cli | None, work: Path) -> int:
    values = ", ".join(value for _, value in COLUMNS.values())
    numbers = f"(SELECT posexplode(split(space({ROWS - 1}), ' ')) AS (n, blank)) t"
    for file_format in STORED:
        name = f"skep_{file_format}"
        skep.run(f"{declare(name, file_format, work)} INSERT OVERWRITE TABLE {name} SELECT {values} FROM {numbers}")
    right = answers(skep, "skep_text", "text", work)
    is_well = len(right) == len(FILTERS) and not any(answer.startswith("@\t0\t") for answer in right)
    for file_format in ("orc", "parquet"):
        table = (f"skep_{file_format}", file_format, work)
        readers = {"skep": skep, "Hive": hive, "Spark": spark}
        found = {reader: answers(cli, *table) for reader, cli in readers.items() if cli}
        for reader, rows in (found | {"pyarrow": arrow_answers(*table)}).items():
            wrong = [test for test, ours, theirs in zip(FILTERS, right, rows, strict=True) if ours != theirs]
            print(f"{reader} reads {file_format}: {f'DIFFERENT for {wrong}' if wrong else 'equal'}")
            is_well &= not wrong
    if hive:
        tables = declare("skep_text", "text", work) + declare("hive_orc", "orc", work)
        hive.run(f"{tables} INSERT OVERWRITE TABLE hive_orc SELECT * FROM skep_text")
        growth = bytes_of(work / "skep_orc") / bytes_of(work / "hive_orc")
        has_right_rows = answers(skep, "hive_orc", "orc", work) == right
        print(f"skep reads Hive's ORC: {'equal' if has_right_rows else 'DIFFERENT'}; its own is {growth:.2f}x the size")
        is_well &= has_right_rows and growth <= MOST_GROWTH
    return int(not is_well)
