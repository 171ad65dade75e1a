"""A suite: tables as files, and queries that each engine runs on them."""

import glob
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

Scan = Callable[[str], pl.LazyFrame]
Answer = list[list[str]]
"""The rows' cells, or for an exact result, which may be huge, one row with their count and a sum of their hashes."""
Check = Callable[[Answer], str | None]
"""Says what is wrong with an answer, if anything."""


@dataclass
class Table:
    name: str
    folder: Path
    columns: dict[str, str]
    """Hive's type for each column."""
    nullable: tuple[str, ...] = ()
    separator: str = "\t"
    format: str = "text"
    """Or `parquet`, or `orc`."""
    partition_key: str | None = None
    """The column that names the folders. The files hold it too, for engines that cannot read NULL from a name."""

    @property
    def file(self) -> Path:
        """A pattern, if the table is partitioned."""
        return (
            self.folder
            / ("*" if self.partition_key else "")
            / f"data.{'tsv' if self.format == 'text' else self.format}"
        )

    @property
    def files(self) -> list[str]:
        return sorted(glob.glob(str(self.file)))


@dataclass
class Query:
    name: str
    sql: str
    """In the SQL that all the engines share, unless `dialects` has an engine's own."""
    polars: Callable[[Scan], pl.LazyFrame] | None = None
    """Polars' own API, which it runs best. Without one, Polars gets the SQL."""
    dialects: dict[str, str] = field(default_factory=dict)
    skep_setup: str = ""
    """Statements that skep runs once, untimed, such as bucketing a table."""
    partition_by: str | None = None
    """The last column, if its values name the folders that the rows are written to."""
    skep_insert: str | None = None
    """What skep puts before the query instead of INSERT OVERWRITE DIRECTORY."""
    output: str = "text"
    """The format that skep writes. For any but text, the peers write Parquet. All compress with Snappy."""
    is_ordered: bool = False
    is_approximate: bool = False
    """Whether the result is small and has decimals that each engine rounds its own way."""

    def folder(self, work: Path) -> Path:
        """Where the rows go. A table that a query makes keeps other queries from writing to its folder."""
        return work / ("out-table" if self.skep_insert else "out")


@dataclass
class Suite:
    tables: list[Table]
    queries: list[Query]
    reference: Callable[[Query], Check] | None = None
    """Knows each query's right rows. Without one, all the engines must agree."""
    skep_tables: list[Table] | None = None
    """The same rows in a format that the peers do not read."""
