"""Checks rows and their order against DuckDB's, where ORDER BY and LIMIT leave an engine a choice among ties.

DuckDB runs the query once more, untimed, without its LIMIT and with its sort keys as extra columns. An answer's nth row
must then be one of the rows that tie with DuckDB's nth, and no row may be used twice.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain, takewhile

import polars as pl
import sqlglot
from sqlglot import exp

from .peers import NULL, DuckDB
from .suite import Answer, Check, Query, Table

Row = tuple[object, ...]
RELATIVE_ERROR = 1e-6
"""Hive keeps as few as six places of a decimal quotient, where DuckDB has a double."""


class Reference:
    def __init__(self, tables: list[Table]) -> None:
        self.connection = DuckDB(tables).connection

    def check(self, query: Query) -> Check:
        tree = sqlglot.parse_one(query.sql, read="duckdb")
        assert isinstance(tree, exp.Query)
        limit, order = tree.args.get("limit"), tree.args.get("order")
        names = [name.lower() for name in self.connection.sql(query.sql).columns]
        keys, extras = [], list[exp.Expr]()
        for key in (ordered.this for ordered in order.expressions) if order else ():
            if key.is_int:
                keys.append(int(key.name) - 1)
            elif isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
                keys.append(names.index(key.name.lower()))
            else:
                keys.append(len(names) + len(extras))
                extras.append(key.copy().as_(f"sort_key_{len(extras)}"))
        first = int(offset.expression.name) if (offset := tree.args.get("offset")) else 0
        tree.set("limit", None)
        tree.set("offset", None)
        rows = self.connection.sql((tree.select(*extras) if extras else tree).sql("duckdb")).pl()
        places = range(rows.height)[first : first + int(limit.expression.name) if limit else None]
        return lambda answer: Expected.among(rows, places, len(names), keys, answer).fault(answer)


@dataclass
class Expected:
    rows: list[Row]
    """In order, and some of those outside the LIMIT too."""
    places: range
    """Those within it."""
    width: int
    """The columns of an answer. Those after them are only sorted by."""
    keys: list[int]

    @staticmethod
    def among(rows: pl.DataFrame, places: range, width: int, keys: list[int], answer: Answer) -> "Expected":
        """Millions of rows may tie. Only those whose strings and integers occur in the answer could be its rows."""
        numbers, may_occur = pl.int_range(rows.height, eager=True), pl.repeat(True, rows.height, eager=True)
        for at, column in enumerate(rows.get_columns()[:width]):
            if column.dtype == pl.String or column.dtype.is_integer():
                cells = [cells[at] for cells in answer if at < len(cells)]
                may_occur &= column.cast(pl.String).fill_null(NULL).is_in(cells)
        first = int(may_occur[: places.start].sum())
        kept = rows.filter(may_occur | numbers.is_between(places.start, places.stop, closed="left"))
        return Expected(kept.rows(), range(first, first + len(places)), width, keys)

    def fault(self, answer: Answer) -> str | None:
        if len(answer) != len(self.places):
            return f"{len(answer)} rows instead of {len(self.places)}"
        used: set[int] = set()
        for at, cells in zip(self.places, answer, strict=True):
            ties = chain(self.ties(at, range(at, len(self.rows))), self.ties(at, range(at - 1, -1, -1)))
            match = next((tie for tie in ties if tie not in used and self.is_row(cells, self.rows[tie])), None)
            if match is None:
                return f"row {at + 1} is {cells} instead of {[str(value) for value in self.rows[at][: self.width]]}"
            used.add(match)
        return None

    def ties(self, at: int, others: range) -> Iterator[int]:
        return takewhile(lambda other: self.is_tie(self.rows[at], self.rows[other]), others)

    def is_tie(self, first: Row, second: Row) -> bool:
        """Doubles that differ only in their last digits may sort either way, whatever the later keys say."""
        for one, other in ((first[key], second[key]) for key in self.keys):
            if one != other:
                return isinstance(one, float) and isinstance(other, float) and is_close(one, other, places=6)
        return True

    def is_row(self, cells: list[str], row: Row) -> bool:
        return len(cells) == self.width and all(map(is_value, cells, row))


def is_value(cell: str, value: object) -> bool:
    """Only where DuckDB has a double may the last place that the cell shows differ, and then by a cent at most."""
    if value is None or cell == NULL:
        return cell == NULL and (value is None or isinstance(value, float) and not math.isfinite(value))
    try:
        if isinstance(value, float):
            return is_close(float(cell), value, places=max(2, len(cell.partition(".")[2])))
        if isinstance(value, datetime):
            return datetime.fromisoformat(cell) == value
        return Decimal(cell) == value if isinstance(value, int | Decimal) else cell == str(value)
    except (ValueError, ArithmeticError):
        return False


def is_close(first: float, second: float, places: int) -> bool:
    return math.isclose(first, second, rel_tol=RELATIVE_ERROR, abs_tol=1.001 * 10**-places)
