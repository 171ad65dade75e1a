"""Cuts a difference down to a script that a person can read: fewer settings, a simpler query, fewer rows."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .compare import Case, Engines
from .dialect import for_sqlite
from .queries import Queries
from .tables import Table, setup_script

# Each try of other rows loads the tables again.
MOST_TRIES_OF_ROWS = 150
CANDIDATES_PER_PROCESS = 24


class Shrinker:
    def __init__(self, engines: Engines, tables: list[Table], is_large: bool, case: Case, difference: str) -> None:
        self.engines, self.tables, self.is_large = engines, tables, is_large
        self.case, self.difference = case, difference

    def report(self) -> str:
        while self.take_first(self.engines, self.fewer_settings()) or self.take_first(self.engines, self.simpler()):
            pass
        self.tables = [table for table in self.tables if re.search(rf"\b{table.name}\b", self.case.query.sql)]
        if not self.is_large:
            self.shrink_tables()
        # Large tables stay in files, which outlive this run.
        folder = Path(tempfile.mkdtemp(prefix="skep-difference-")) if self.is_large else None
        setup = setup_script(self.tables, folder, with_targets="insert" in self.case.query.sql)
        notes = [*self.difference.splitlines(), f"in SQLite: {for_sqlite(self.case.query.sql)}"]
        return setup + self.case.script() + "".join(f"-- {note}\n" for note in notes)

    def take_first(self, engines: Engines, candidates: Iterator[Case]) -> bool:
        """Moves on to the first candidate that has the same kind of fault."""
        while batch := [case for _, case in zip(range(CANDIDATES_PER_PROCESS), candidates, strict=False)]:
            for case, printed in zip(batch, engines.printed(batch), strict=True):
                difference = case.difference(printed)
                if difference and difference.split("\n")[0] == self.difference.split("\n")[0]:
                    self.case, self.difference = case, difference
                    return True
        return False

    def fewer_settings(self) -> Iterator[Case]:
        settings = self.case.settings
        options = [[], *(settings[:at] + settings[at + 1 :] for at in range(len(settings)))] if settings else []
        return (replace(self.case, settings=fewer) for fewer in options)

    def simpler(self) -> Iterator[Case]:
        names, shorter = [table.name for table in self.tables], {}
        for choices in self.case.choices.simpler():
            generator = Queries(choices, names, self.is_large)
            query = generator.statement()
            if len(query.sql) < len(self.case.query.sql):
                shorter[query.sql] = (query, generator.made)
        for query, choices in sorted(shorter.values(), key=lambda candidate: len(candidate[0].sql)):
            if (expected := self.engines.expected(query)) is not None:
                yield Case(choices, query, self.case.settings, expected)

    def shrink_tables(self) -> None:
        tries = iter(range(MOST_TRIES_OF_ROWS))
        for at in range(len(self.tables)):
            self.try_table(at, replace(self.tables[at], is_partitioned=False, layout="", inserts=1))
        for size in [32, 16, 8, 4, 2, 1]:
            for at in range(len(self.tables)):
                start = 0
                while start < len(rows := self.tables[at].rows) and next(tries, None) is not None:
                    if not self.try_table(at, replace(self.tables[at], rows=rows[:start] + rows[start + size :])):
                        start += size

    def try_table(self, at: int, table: Table) -> bool:
        tables = [*self.tables[:at], table, *self.tables[at + 1 :]]
        with tempfile.TemporaryDirectory() as folder:
            engines = Engines(self.engines.skep.binary, Path(folder), tables)
            expected = engines.expected(self.case.query)
            if expected is None or not self.take_first(engines, iter([replace(self.case, expected=expected)])):
                return False
        self.tables = tables
        return True
