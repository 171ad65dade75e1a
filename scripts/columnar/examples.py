"""Other writers' files: skep copies each to Parquet, and pyarrow compares the copy with the original."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
from pyarrow import orc, parquet

from .common import Cli, Refused, differing_column, hive_type, read_file

# The files that were damaged on purpose have one of these in their paths.
DAMAGED = ("corrupt", "bad_data", "malformed")


def schema_of(path: Path, file_format: str) -> pa.Schema | None:
    try:
        schema = orc.ORCFile(path).schema if file_format == "orc" else parquet.read_schema(path)
    except (OSError, pa.ArrowException):
        return None
    return schema if len(schema) else None


def check(skep: Cli, path: Path, work: Path) -> tuple[str, str]:
    file_format = "orc" if path.suffix == ".orc" else "parquet"
    schema = schema_of(path, file_format)
    columns = ", ".join(
        f"c{at} {hive_type(field.type)}" for at, field in enumerate(schema or [pa.field("", pa.utf8())])
    )
    # Hive 0.11's decimals have no scale, and pyarrow cuts them to six digits.
    columns = columns.replace("decimal(38,6)", "decimal(38,10)")
    (work / "in").mkdir(parents=True)
    (work / "in" / path.name).symlink_to(path.resolve())
    try:
        skep.run(f"""
            CREATE TEMPORARY EXTERNAL TABLE t ({columns}) STORED AS {file_format} LOCATION '{work}/in';
            set orc.force.positional.evolution=true; set parquet.column.index.access=true;
            INSERT OVERWRITE DIRECTORY '{work}/out' STORED AS PARQUET SELECT * FROM t""")
    except Refused as error:
        said = " ".join(str(error).partition("-->")[0].split())
        is_named = path.name in said and "panicked" not in said and "bug in skep" not in said
        return ("refused by name" if is_named else "FAILED"), said.partition(path.name)[2][:150] or said[:300]
    copies = [read_file(copy, "parquet") for copy in sorted((work / "out").glob("0*"))]
    rows = sum(map(len, copies))
    try:
        expected = read_file(path, file_format)
    except (OSError, pa.ArrowException) as error:
        return "read, which pyarrow cannot", f"{rows} rows; {str(error)[:100]}"
    if rows != len(expected):
        return "FAILED", f"{rows} rows for {len(expected)}"
    column = differing_column(expected, pa.concat_tables(copies)) if rows else None
    return ("FAILED", f"column {column} differs") if column else ("equal", "")


def run(skep: Cli, folders: list[Path], work: Path) -> int:
    has_failed = False
    for at, folder in enumerate(folders):
        files = [path for path in sorted(folder.rglob("*")) if path.suffix in (".orc", ".parquet", ".encrypted")]
        files = [path for path in files if not any(word in str(path.relative_to(folder)) for word in DAMAGED)]
        outcomes: Counter[str] = Counter()
        for number, path in enumerate(files):
            outcome, detail = check(skep, path, work / f"{at}-{number}")
            outcomes[outcome] += 1
            if outcome != "equal":
                print(f"{path.name}: {outcome}: {detail}", flush=True)
        print(f"{folder}: {len(files)} files, " + ", ".join(f"{count} {name}" for name, count in outcomes.items()))
        has_failed |= "FAILED" in outcomes
    return int(has_failed)
