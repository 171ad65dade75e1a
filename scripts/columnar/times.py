"""Old and awkward dates and times, written by each program in a zone and read by the others in the same one."""

from dataclasses import dataclass
from pathlib import Path

from .common import Cli

ZONES = ["Asia/Shanghai", "America/New_York"]

# Around the Julian calendar's end, local mean time, 1900, 1970, and an hour that New York shows twice.
TIMES = [
    *("0001-01-03 12:00:00", "0999-12-31 23:59:59", "1500-06-01 00:00:00.5", "1582-10-04 12:00:00"),
    *("1582-10-15 12:00:00", "1850-01-01 00:00:00", "1899-12-31 12:00:00", "1900-01-01 00:00:00"),
    *("1900-01-02 00:00:00", "1969-12-31 12:00:00.25", "2020-07-01 12:00:00", "2021-11-07 01:30:00"),
    "9999-12-30 12:00:00",
]

# New York skips this time. Only skep keeps it: the others show an hour later, or Java's ORC reader an hour earlier.
SKIPPED, AFTER_SKIP, BEFORE_SKIP = "2021-03-14 02:30:00", "2021-03-14 03:30:00", "2021-03-14 01:30:00"

COLUMNS = "s string, d date, t timestamp, n struct<d:date,ts:array<timestamp>>, long string"

# Makes pages that Hadoop's LZ4 has to cut up.
LONG_BYTES = 300_000


@dataclass
class Table:
    name: str
    file_format: str
    codec: str
    settings: tuple[str, ...] = ()

    def create(self, folder: Path, is_spark: bool) -> str:
        codec_property = "orc.compress" if self.file_format == "orc" else "parquet.compression"
        head, tail = f"TABLE IF NOT EXISTS {self.name} ({COLUMNS})", f"LOCATION '{folder / self.name}'"
        if is_spark:
            return f"CREATE {head} USING {self.file_format} OPTIONS ('compression'='{self.codec}') {tail}"
        codec = f"TBLPROPERTIES ('{codec_property}'='{self.codec.upper()}')"
        return f"CREATE EXTERNAL {head} STORED AS {self.file_format} {tail} {codec}"

    def fill(self) -> str:
        times = [f"cast(s AS {kind})" for kind in ("date", "timestamp")]
        nested = f"named_struct('d', {times[0]}, 'ts', array({times[1]}))"
        long = f"if(s LIKE '2020%', repeat('x', {LONG_BYTES}), '')"
        values = ", ".join(f"'{time}'" for time in [*TIMES, SKIPPED])
        rows = f"SELECT s, {', '.join(times)}, {nested}, {long} FROM (SELECT explode(array({values})) AS s) v"
        return ";\n".join([*(f"SET {setting}" for setting in self.settings), f"INSERT INTO {self.name} {rows}"])


def spark_tables() -> list[Table]:
    def parquet(name: str, codec: str, stored: str, mode: str) -> Table:
        settings = [f"outputTimestampType={stored}", f"datetimeRebaseModeInWrite={mode}"]
        settings.append(f"int96RebaseModeInWrite={mode}")
        return Table(f"spark_{name}", "parquet", codec, tuple(f"spark.sql.parquet.{each}" for each in settings))

    return [
        Table("spark_orc", "orc", "zlib"),
        parquet("int96", "lz4", "INT96", "CORRECTED"),
        parquet("micros", "snappy", "TIMESTAMP_MICROS", "CORRECTED"),
        parquet("legacy_int96", "snappy", "INT96", "LEGACY"),
        parquet("legacy_micros", "snappy", "TIMESTAMP_MICROS", "LEGACY"),
    ]


def queries(table: Table) -> list[str]:
    """Every value in its two places, and then as filters find it, which statistics must let through."""
    kinds = {"d": "date", "t": "timestamp"}
    values = ", ".join(f"cast({value} AS string)" for value in ("d", "n.d", "t", "n.ts[0]"))
    ends = [f"{column} <= cast('{TIMES[0]}' AS {kind})" for column, kind in kinds.items()]
    ends += [f"{column} >= cast('{TIMES[-1]}' AS {kind})" for column, kind in kinds.items()]
    return [
        f"SELECT '{table.name}', s, {values}, length(long) FROM {table.name}",
        *(f"SELECT '{table.name}', '{at}', s FROM {table.name} WHERE {test}" for at, test in enumerate(ends)),
    ]


def expected(table: Table, shown_for_skipped: str) -> set[str]:
    rows = set()
    for time in [*TIMES, SKIPPED]:
        day, shown = time[:10], shown_for_skipped if time == SKIPPED else time
        rows.add((time, day, day, shown, shown, str(LONG_BYTES * time.startswith("2020"))))
    ends = {(str(at), time) for at, time in enumerate([TIMES[0], TIMES[0], TIMES[-1], TIMES[-1]])}
    return {"\t".join((table.name, *row)) for row in (*rows, *ends)}


def exchange(name: str, cli: Cli, zone: str, folder: Path, written: list[Table], read: list[Table]) -> bool:
    """Has one program write some tables and read others, and tells whether it read them right."""
    lines = [table.create(folder, name == "Spark") for table in written + read]
    lines += [table.fill() for table in written] + ["SET hive.optimize.index.filter=true"]
    printed = cli.run(";\n".join(lines + [query for table in read for query in queries(table)]), zone).splitlines()
    is_right = True
    for table in read:
        is_kept = zone != "America/New_York" or (name == "skep" and table.name.startswith("skep"))
        found = {line for line in printed if line.startswith(table.name + "\t")}
        moved = BEFORE_SKIP if table.name.startswith("skep") and table.file_format == "orc" else AFTER_SKIP
        wrong = found ^ expected(table, SKIPPED if is_kept else moved)
        if name == "Hive" and table.file_format == "parquet":
            # Hive 2 knows only its own calendar and zone rules.
            wrong = {line for line in wrong if not any(f"\t{time}" in line for time in TIMES if time < "1900-01-02")}
        print(f"{zone}: {name} reads {table.name}: {'DIFFERENT' if wrong else 'equal'}", *sorted(wrong), sep="\n")
        is_right &= not wrong
    return is_right


def run(skep: Cli, hive: Cli | None, spark: Cli | None, work: Path) -> int:
    ours = [Table("skep_orc", "orc", "zlib"), Table("skep_plain_orc", "orc", "none")]
    ours += [Table("skep_parquet", "parquet", "snappy"), Table("skep_lz4", "parquet", "lz4")]
    hives = [Table("hive_orc", "orc", "zlib"), Table("hive_parquet", "parquet", "lz4")]
    others = [("Hive", hive, hives), ("Spark", spark, spark_tables())]
    results = []
    for zone in ZONES:
        folder, theirs = work / zone, []
        results.append(exchange("skep", skep, zone, folder, ours, ours))
        for name, cli, tables in others:
            if cli:
                results.append(exchange(name, cli, zone, folder, tables, ours))
                theirs += tables
        if theirs:
            results.append(exchange("skep", skep, zone, folder, [], theirs))
        skep.run("".join(f"DROP TABLE {table.name};" for table in ours + theirs))
    return int(not all(results))
