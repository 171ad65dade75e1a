"""The engines that skep is timed against.

Each is told the columns' types and that fields are never quoted, so none spends time guessing, and each may write
rows in any order unless the query sorts them. Each uses every core and writes tab-separated text or Parquet.
"""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import polars as pl

from .suite import Query, Table

NULL = "\\N"


class Peer(ABC):
    """Making one declares the tables, without reading them. That is not timed."""

    @abstractmethod
    def run(self, query: Query, out: Path) -> None:
        """Writes the query's rows to files in the empty folder `out`."""

    def timed(self, query: Query, out: Path) -> float:
        start = time.perf_counter()
        self.run(query, out)
        return time.perf_counter() - start


def polars_type(hive: str) -> pl.DataType:
    if decimal := re.fullmatch(r"decimal\((\d+),(\d+)\)", hive):
        return pl.Decimal(int(decimal[1]), int(decimal[2]))
    return {"bigint": pl.Int64(), "int": pl.Int32(), "string": pl.String(), "date": pl.Date()}[hive]


class Polars(Peer):
    def __init__(self, tables: list[Table]) -> None:
        self.tables = {table.name: table for table in tables}
        self.context = pl.SQLContext({name: self.scan(name) for name in self.tables})

    def scan(self, name: str) -> pl.LazyFrame:
        table = self.tables[name]
        if key := table.partition_key:
            return pl.scan_parquet(
                table.files, hive_partitioning=True, hive_schema={key: polars_type(table.columns[key])}
            )
        if table.format == "parquet":
            return pl.scan_parquet(table.file)
        schema = {column: polars_type(hive) for column, hive in table.columns.items()}
        return pl.scan_csv(
            table.file, has_header=False, separator=table.separator, schema=schema, null_values=NULL, quote_char=None
        )

    def run(self, query: Query, out: Path) -> None:
        if query.polars:
            rows = query.polars(self.scan)
        else:
            rows = self.context.execute(query.dialects.get("polars", query.sql))
        if query.output != "text":
            rows.sink_parquet(out / "rows", compression="snappy", maintain_order=False, engine="streaming")
            return
        rows.sink_csv(
            pl.PartitionBy(out, key=query.partition_by, include_key=False) if query.partition_by else out / "rows",
            include_header=False,
            separator="\t",
            null_value=NULL,
            quote_style="never",
            maintain_order=query.is_ordered,
            engine="streaming",
        )


class DuckDB(Peer):
    def __init__(self, tables: list[Table]) -> None:
        import duckdb

        self.connection = duckdb.connect(config={"preserve_insertion_order": False})
        for table in tables:
            source = self.parquet(table) if table.format == "parquet" else self.text(table)
            self.connection.execute(f"create view {table.name} as from {source}")
        if any(table.partition_key for table in tables):
            self.connection.execute("set parquet_metadata_cache = true")

    @staticmethod
    def parquet(table: Table) -> str:
        if key := table.partition_key:
            return (
                f"read_parquet({table.files}, hive_partitioning=true, hive_types={{'{key}': '{table.columns[key]}'}})"
            )
        return f"read_parquet('{table.file}')"

    @staticmethod
    def text(table: Table) -> str:
        options = f"delim='{table.separator}', nullstr='{NULL}', header=false, quote='', escape='', auto_detect=false"
        return f"read_csv('{table.file}', columns={table.columns}, {options})"

    def run(self, query: Query, out: Path) -> None:
        options = f"format csv, delimiter '\t', header false, nullstr '{NULL}', quote ''"
        options, target = options if query.output == "text" else "format parquet, compression snappy", out
        if query.partition_by:
            options += f", partition_by ({query.partition_by})"
        elif query.is_ordered:
            options += ", preserve_order true"
            target = out / "rows"
        else:
            options += ", per_thread_output true"
        self.connection.execute(f"copy ({query.dialects.get('duckdb', query.sql)}) to '{target}' ({options})")


class DataFusion(Peer):
    def __init__(self, tables: list[Table]) -> None:
        import datafusion

        self.context = datafusion.SessionContext()
        self.context.sql("set datafusion.sql_parser.default_null_ordering = 'nulls_last'")
        for table in tables:
            if table.format == "parquet":
                # It cannot read Hive's name for the NULL partition, so it prunes by each file's statistics instead.
                self.context.register_parquet(table.name, str(table.folder if table.partition_key else table.file))
                continue
            # Its reader takes only an empty field for NULL, so a column with NULLs is read as text and converted.
            types = {name: "string" if name in table.nullable else hive for name, hive in table.columns.items()}
            empty = pl.DataFrame(schema={name: polars_type(hive) for name, hive in types.items()})
            self.context.register_csv(
                f"{table.name}_text",
                str(table.file),
                schema=empty.to_arrow(compat_level=pl.CompatLevel.newest()).schema,
                has_header=False,
                delimiter=table.separator,
                file_extension=".tsv",
            )
            columns = (
                f"try_cast({name} as {hive}) {name}" if name in table.nullable else name
                for name, hive in table.columns.items()
            )
            self.context.sql(f"create view {table.name} as select {', '.join(columns)} from {table.name}_text")

    def run(self, query: Query, out: Path) -> None:
        target = (
            f"'{out}/' stored as csv partitioned by ({query.partition_by})"
            if query.partition_by
            else f"'{out}/rows.csv'"
        )
        options = f"'format.delimiter' '\t', 'format.has_header' 'false', 'format.null_value' '{NULL}'"
        if query.output != "text":
            target, options = f"'{out}/' stored as parquet", "'format.compression' 'snappy'"
        self.context.sql(
            f"copy ({query.dialects.get('datafusion', query.sql)}) to {target} options ({options})"
        ).collect()


class ClickHouse(Peer):
    def __init__(self, tables: list[Table]) -> None:
        from chdb import session

        self.session = session.Session()
        self.session.query(f"set max_threads={os.cpu_count()}, use_cache_for_count_from_files=0, join_use_nulls=1")
        self.session.query("set use_query_condition_cache=0, format_csv_allow_double_quotes=0")
        # Standard SQL's meanings, which are not its defaults.
        self.session.query("set group_by_use_nulls=1, joined_subquery_requires_alias=0, cast_keep_nullable=1")
        self.session.query("set union_default_mode='DISTINCT', intersect_default_mode='DISTINCT'")
        self.session.query("set except_default_mode='DISTINCT'")
        # Like DataFusion, it cannot read the NULL partition's name, and prunes by each file's statistics.
        self.session.query("set use_hive_partitioning=0, output_format_parquet_compression_method='snappy'")
        for table in tables:
            if table.format == "parquet":
                source = f"file('{table.file}', Parquet)"
            else:
                columns = ", ".join(
                    f"{name} {self.type(hive, name in table.nullable)}" for name, hive in table.columns.items()
                )
                source = f"file('{table.file}', TSV, '{columns}')"
            self.session.query(f"create or replace view {table.name} as select * from {source}")

    @staticmethod
    def type(hive: str, is_nullable: bool) -> str:
        """Nullable columns are slower, so only those that have NULLs are declared so."""
        plain = {"bigint": "Int64", "int": "Int32", "string": "String", "date": "Date"}.get(hive, hive)
        return f"Nullable({plain})" if is_nullable else plain

    def run(self, query: Query, out: Path) -> None:
        target = f"file('{out}/rows', {'TSV' if query.output == 'text' else 'Parquet'})"
        if query.partition_by:
            target = f"file('{out}/{query.partition_by}={{_partition_id}}/rows', TSV) partition by {query.partition_by}"
        self.session.query(f"insert into function {target} {query.dialects.get('clickhouse', query.sql)}")


PEERS: dict[str, Callable[[list[Table]], Peer]] = {
    "polars": Polars,
    "duckdb": DuckDB,
    "datafusion": DataFusion,
    "clickhouse": ClickHouse,
}
