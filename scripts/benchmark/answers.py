"""Whether two engines wrote the same rows."""

import math
from pathlib import Path

import polars as pl
from pyarrow import orc

from .suite import Answer, Check, Query


def read(out: Path, query: Query) -> Answer:
    files = sorted(path for path in out.rglob("[!._]*") if path.is_file() and path.stat().st_size)
    if query.is_approximate or not files:
        return [line.split("\t") for path in files for line in path.read_text().splitlines()]
    if query.output != "text":
        return summary(pl.concat(as_lines(path) for path in files))
    lines = []
    for path in files:
        text = pl.scan_csv(path, has_header=False, separator="\0", quote_char=None, schema={"line": pl.String})
        # Some engines leave a partition's value in its rows, as well as in its folder's name.
        value = path.parent.name.partition("=")[2] if query.partition_by else ""
        lines.append(text.select(pl.col("line").str.strip_suffix(f"\t{value}") + value))
    return summary(pl.concat(lines).with_row_index() if query.is_ordered else pl.concat(lines))


def as_lines(path: Path) -> pl.LazyFrame:
    """The engines give a count or a sum types of their own, but the same digits."""
    with path.open("rb") as file:
        is_orc = file.read(3) == b"ORC"
    rows = pl.DataFrame(orc.read_table(path)).lazy() if is_orc else pl.scan_parquet(path)
    # DuckDB writes a sum of integers as a double.
    rows = rows.with_columns(pl.selectors.float().cast(pl.Int64))
    return rows.select(line=pl.concat_str(pl.all().cast(pl.String).fill_null("\\N"), separator="\t"))


def summary(rows: pl.LazyFrame) -> Answer:
    numbers = rows.select(pl.len(), (pl.struct(pl.all()).hash() % 2**31).sum()).collect().row(0)
    return [[f"#{number}" for number in numbers]]


def same_as(expected: Answer) -> Check:
    return lambda rows: None if agree(rows, expected) else "the rows differ from the first column's"


def agree(first: Answer, second: Answer) -> bool:
    def in_order(rows: Answer) -> Answer:
        return sorted(rows, key=lambda row: [cell for cell in row if "." not in cell])

    return agree_in_order(in_order(first), in_order(second))


def agree_in_order(first: Answer, second: Answer) -> bool:
    cells = [[cell for row in rows for cell in row] for rows in (first, second)]
    return len(cells[0]) == len(cells[1]) and all(map(is_same_cell, *cells))


def is_same_cell(first: str, second: str) -> bool:
    """The engines round decimal products and quotients to different scales, some to two places."""
    try:
        return first == second or math.isclose(float(first), float(second), rel_tol=1e-6, abs_tol=0.01)
    except ValueError:
        return False
