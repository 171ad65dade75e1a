"""Runs queries in SQLite and in skep, and says where their rows differ."""

import itertools
import re
import sqlite3
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from . import tables
from .choices import Choices
from .dialect import Row, for_skep, for_sqlite, parse_row
from .plans import Settings
from .queries import Query
from .skep import Skep
from .tables import Table

# A query is dropped if SQLite needs more steps of its virtual machine than this, for each row in the tables.
STEPS_PER_ROW = 150
LEAST_STEPS = 150_000
# For one process. Only a hang takes this long.
TIMEOUT_SECONDS = 600

END_OF_CASE = "hivevar:end=of case"
# The queries that skep's manual says it refuses.
KNOWN_REFUSAL = re.compile("FAILED: skep cannot carry this subquery's use of outer columns")


@dataclass(frozen=True)
class Case:
    choices: Choices
    query: Query
    settings: Settings
    expected: list[Row]

    def script(self) -> str:
        return "".join(f"set {setting};\n" for setting in self.settings) + f"{for_skep(self.query.sql)};\n"

    def difference(self, printed: str) -> str | None:
        """What is wrong with what skep printed. The first line tells one kind of fault from another."""
        lines = [line for line in printed.split("\n")[:-1] if not line.startswith("WARNING: ")]
        if failure := next((line for line in lines if line.startswith(("FAILED", "thread '", "DIED"))), None):
            return None if KNOWN_REFUSAL.match(failure) else f"{re.sub(r'[0-9]+', 'N', failure)[:40]}\n{printed[:2000]}"
        kinds = [column.kind for column in self.query.columns]
        try:
            rows = [parse_row(line, kinds) for line in lines]
        except ValueError as error:
            return f"unreadable rows\n{error}"
        if rows == self.expected:
            return None
        actual, expected = Counter(rows), Counter(self.expected)
        if actual == expected:
            return f"wrong order\nskep:   {rows[:10]}\nSQLite: {self.expected[:10]}" if self.query.is_ordered else None
        extra, missing = list((actual - expected).elements()), list((expected - actual).elements())
        return f"wrong rows\nonly skep:   {extra[:10]}\nonly SQLite: {missing[:10]}"


class Engines:
    """The same tables in both engines."""

    def __init__(self, binary: Path, folder: Path, contents: list[Table]) -> None:
        self.skep, self.sqlite = Skep(binary, folder), tables.in_sqlite(contents)
        self.steps = max(LEAST_STEPS, STEPS_PER_ROW * sum(len(table.rows) for table in contents))
        self.skep.run(tables.setup_script(contents, folder))

    def expected(self, query: Query) -> list[Row] | None:
        """SQLite's rows, unless the query is too much for it."""
        thousands = itertools.count()
        self.sqlite.set_progress_handler(lambda: next(thousands) * 1000 > self.steps, 1000)
        try:
            return self.sqlite.execute(for_sqlite(query.sql)).fetchall()
        except sqlite3.OperationalError as error:
            if str(error) in ("interrupted", "parser stack overflow"):
                return None
            raise RuntimeError(f"SQLite refuses {for_sqlite(query.sql)}") from error

    def printed(self, cases: list[Case]) -> list[str]:
        """What skep prints for each case. One process runs them all, unless it dies."""
        printed: list[str] = []
        while len(printed) < len(cases):
            script = "".join(f"reset;\n{case.script()}set hivevar:end;\n" for case in cases[len(printed) :])
            command = self.skep.command("-D", "hive.cli.errors.ignore=true", "-d", "end=of case", "-f", "/dev/stdin")
            pipe, same_pipe = subprocess.PIPE, subprocess.STDOUT
            try:
                done = subprocess.run(
                    command, input=script.encode(), stdout=pipe, stderr=same_pipe, timeout=TIMEOUT_SECONDS
                )
                output, end = done.stdout, f"status {done.returncode}"
            except subprocess.TimeoutExpired as expired:
                output, end = expired.stdout or b"", "a timeout"
            *finished, unfinished = output.decode(errors="replace").split(f"{END_OF_CASE}\n")
            printed += finished
            if len(printed) < len(cases):
                printed.append(f"{unfinished}\nDIED with {end}\n")
        return printed
