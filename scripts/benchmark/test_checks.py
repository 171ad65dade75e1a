"""The check of rows must fail on wrong ones, and a summary must not hide a query. test_benchmarks.py runs this."""

import math
import statistics
import tempfile
import unittest
from pathlib import Path

import polars as pl

from .compare import Result, ratio, summary
from .reference import Reference
from .suite import Query, Table
from .tpcds import hiveql


class Rows(unittest.TestCase):
    def setUp(self) -> None:
        table = Table("t", Path(self.enterContext(tempfile.TemporaryDirectory())), {}, format="parquet")
        pl.DataFrame({"name": ["a", "b", "c", "d", None], "n": [1, 2, 2, 2, 3]}).write_parquet(table.file)
        self.reference = Reference([table])

    def expect(self, sql: str, right: list[str], wrong: list[str]) -> None:
        """An answer has spaces between its rows, and commas between their cells."""
        check = self.reference.check(Query("", sql))
        for answer in right + wrong:
            with self.subTest(answer):
                self.assertEqual(check([row.split(",") for row in answer.split()]) is None, answer in right)

    def test_any_of_the_ties_may_fill_the_limit(self) -> None:
        for key in ("n", "t.n + 1"):
            self.expect(
                f"select name from t order by {key} limit 3",
                right=["a b c", "a d b"],
                wrong=["", "a b", "a b c d", "a b b", "b a c", "b c d", r"a b \N", "a b x", "a,1 b,2 c,2"],
            )

    def test_ties_may_lie_before_an_offset(self) -> None:
        self.expect("select name from t order by n limit 2 offset 3", right=[r"b \N", r"d \N"], wrong=[r"a \N", "c d"])

    def test_rows_without_an_order(self) -> None:
        self.expect("select n from t", right=["3 2 1 2 2"], wrong=["1 2 2 3 3", r"1 2 2 2 \N"])

    def test_integers_and_decimals_are_exact(self) -> None:
        self.expect(
            "select 100000000, 1.25",
            right=["100000000,1.250"],
            wrong=["100000001,1.25", "100000000,1.26", "100000000,x"],
        )

    def test_a_double_may_differ_in_its_last_place(self) -> None:
        self.expect("select 2 / 3", right=["0.666667", "0.666666"], wrong=["0.666600", "0.7", "0", "NaN", r"\N"])


class Ratios(unittest.TestCase):
    def test_only_peers_with_the_right_rows_count(self) -> None:
        peers = [Result(1, [], "other rows"), Result(math.nan, fault="fails"), Result(2), Result(8, [])]
        self.assertEqual(str(ratio(Result(2, []), peers)), "4.00x")

    def test_a_stopped_query_stays_in_the_mean(self) -> None:
        ratios = [ratio(ours, [Result(4, [])]) for ours in (Result(1, []), Result(64))]
        self.assertEqual(str(summary(ratios, statistics.geometric_mean)), "<0.50x")

    def test_wrong_rows_leave_no_summary(self) -> None:
        ratios = [ratio(ours, [Result(4, [])]) for ours in (Result(1, []), Result(1, [], "other rows"))]
        self.assertEqual(str(summary(ratios, min)), "")


class Dialect(unittest.TestCase):
    def test_names_dates_and_the_order_of_nulls(self) -> None:
        self.assertEqual(
            hiveql('select t.d + 5 as "a b", n + 5 from t order by n', {"d"}),
            "SELECT DATE_ADD(t.d, 5) AS `a b`, n + 5 FROM t ORDER BY n NULLS LAST",
        )
