"""One text for two engines: what is in ⟦…⟧ is for skep alone, and what is in ⟪…⟫ for SQLite alone."""

import re
from enum import Enum

BRACKET = re.compile("([⟦⟧⟪⟫])")


class Kind(Enum):
    """The families of types within which the two engines compute alike."""

    INT = "bigint"
    # DOUBLE and DECIMAL. All values are multiples of a quarter, so sums are exact in any order.
    NUMBER = "double"
    STRING = "string"
    DATE = "date"


Value = int | float | str | None
Row = tuple[Value, ...]


def for_skep(text: str) -> str:
    return without(text, "⟪⟫")


def for_sqlite(text: str) -> str:
    return without(text, "⟦⟧")


def without(text: str, brackets: str) -> str:
    kept, depth = [], 0
    parts = BRACKET.split(text)
    for part, bracket in zip(parts[::2], [*parts[1::2], ""], strict=True):
        if depth == 0:
            kept.append(part)
        depth += (bracket == brackets[0]) - (bracket == brackets[1])
    return "".join(kept)


def literal(value: Value) -> str:
    return "null" if value is None else f"'{value}'" if isinstance(value, str) else str(value)


def parse_row(line: str, kinds: list[Kind]) -> Row:
    """A line that skep printed, as SQLite would return it."""
    return tuple(
        None if text == "NULL" else int(text) if kind is Kind.INT else float(text) if kind is Kind.NUMBER else text
        for text, kind in zip(line.split("\t"), kinds, strict=True)
    )
