"""Seeded tables in the shape of the two tuning articles', written once as tab-separated text."""

import datetime
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .suite import Table

PAGES = 25_000
PROVINCES = 34
NULL_USERS = 0.4
CHUNK_ROWS = 2_000_000
SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstwxyz" for vowel in ("a", "e", "i", "o", "u", "an")]

Numbers = NDArray[np.int64]
Chunk = Callable[[np.random.Generator, Numbers], pl.DataFrame]
"""Makes the rows with the given numbers."""


class Generator:
    def __init__(self, work: Path, rows: int, seed: int) -> None:
        self.folder = work / f"data-{rows}-{seed}"
        self.rows, self.users, self.seed = rows, max(rows // 4, 1), seed

    def table(self, name: str, columns: dict[str, str], rows: int, chunk: Chunk, *nullable: str) -> Table:
        table = Table(name, self.folder / name, columns, nullable)
        if not table.file.exists():
            table.folder.mkdir(parents=True, exist_ok=True)
            random = np.random.default_rng([self.seed, *name.encode()])
            unfinished = table.folder / ".unfinished"
            with unfinished.open("wb") as out:
                for start in range(0, rows, CHUNK_ROWS):
                    frame = chunk(random, np.arange(start, min(rows, start + CHUNK_ROWS))).select(*columns)
                    frame.write_csv(out, include_header=False, separator="\t", null_value="\\N", quote_style="never")
            unfinished.rename(table.file)
        return table

    def trackinfo(self) -> Table:
        """The click log: about 100 bytes a row, with hot pages and many visitors who are not logged in."""

        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            count = len(rows)
            frame = pl.DataFrame(
                {
                    "id": rows,
                    "item": random.integers(0, max(self.rows // 2, 1), count),
                    "url_page_id": 1000 + hot(random, PAGES, count),
                    "province_id": 1 + hot(random, PROVINCES, count),
                    "user": 1 + random.integers(0, self.users, count),
                    "is_guest": random.random(count) < NULL_USERS,
                    "second": random.integers(0, 86_400, count),
                    "query": words(random.integers(0, 2_000_000, count)),
                }
            )
            time = pl.lit(datetime.datetime(2013, 10, 11)) + pl.duration(seconds="second")
            return frame.with_columns(
                url=pl.format("http://www.example.com/product/{}/{}.html", pl.col("item") % 97, "item"),
                end_user_id=pl.when(~pl.col("is_guest")).then("user"),
                track_time=time.dt.strftime("%Y-%m-%d %H:%M:%S"),
            )

        columns = {
            "id": "bigint",
            "url": "string",
            "url_page_id": "bigint",
            "province_id": "int",
            "end_user_id": "bigint",
            "track_time": "string",
            "query": "string",
        }
        return self.table("trackinfo", columns, self.rows, chunk, "end_user_id")

    def end_user(self) -> Table:
        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            ids = 1 + random.permutation(rows)
            return pl.DataFrame({"id": ids, "name": words(ids * 7919), "age": random.integers(16, 80, len(rows))})

        return self.table("end_user", {"id": "bigint", "name": "string", "age": "int"}, self.users, chunk)

    def rpt_page_type(self) -> Table:
        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            return pl.DataFrame({"page_id": 1000 + random.permutation(rows), "page_name": words(rows * 31)})

        return self.table("rpt_page_type", {"page_id": "bigint", "page_name": "string"}, PAGES, chunk)

    def rpt_page_kpi(self) -> Table:
        """Four pages in five have a row."""

        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            pages = 1000 + random.permutation(PAGES)[rows]
            return pl.DataFrame({"page_id": pages, "visits": random.integers(0, 10**6, len(rows))})

        return self.table("rpt_page_kpi", {"page_id": "bigint", "visits": "int"}, PAGES * 4 // 5, chunk)

    def rpt_province_kpi(self) -> Table:
        """Each province has one to three rows, so a join on it repeats clicks."""

        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            provinces = np.repeat(1 + rows, random.integers(1, 4, len(rows)))
            return pl.DataFrame({"province_id": provinces, "visits": random.integers(0, 10**6, len(provinces))})

        return self.table("rpt_province_kpi", {"province_id": "int", "visits": "int"}, PROVINCES, chunk)

    def search_log(self, name: str) -> Table:
        """The second article's big table. Its ids are sparse, and two such tables have them all in common."""

        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            count = len(rows)
            frame = pl.DataFrame(
                {
                    "id": sparse(random.permutation(rows)),
                    "t": 20111230000000 + random.integers(0, 240_000, count),
                    "user": sparse(random.integers(0, self.users, count)),
                    "keyword": words(hot(random, 500_000, count)),
                    "url_rank": 1 + hot(random, 10, count),
                    "click_num": 1 + hot(random, 20, count),
                    "site": words(random.integers(0, 50_000, count)),
                }
            )
            return frame.with_columns(uid=pl.format("u{}", "user"), click_url=pl.format("http://{}.example/", "site"))

        columns = {
            "id": "bigint",
            "t": "bigint",
            "uid": "string",
            "keyword": "string",
            "url_rank": "int",
            "click_num": "int",
            "click_url": "string",
        }
        return self.table(name, columns, self.rows // 2, chunk)

    def app_log(self) -> Table:
        """One JSON event on a line."""

        def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
            count = len(rows)
            frame = pl.DataFrame({name: words(hot(random, 2000, count)) for name in ("a", "b", "c", "page")})
            frame = frame.with_columns(
                user=random.integers(0, self.users, count),
                version=random.integers(1, 30, count),
                tags=pl.concat_list("a", "b", "c")
                .list.head(pl.lit(pl.Series(random.integers(1, 4, count))))
                .list.join(","),
            )
            parts: list[str | pl.Expr] = [
                '{"user":',
                pl.col("user"),
                ',"page":{"id":"',
                pl.col("page"),
                '","ms":',
                pl.col("user") % 9000,
            ]
            parts += ['},"agent":"Shop/', pl.col("version"), '.0 (Android 9)","tags":"', pl.col("tags"), '"}']
            return frame.select(line=pl.concat_str(pl.lit(part) if isinstance(part, str) else part for part in parts))

        return self.table("app_log", {"line": "string"}, self.rows // 2, chunk)


def hot(random: np.random.Generator, values: int, count: int) -> Numbers:
    """Numbers below `values` by Zipf's law: the first is the most frequent."""
    weights = 1 / np.arange(1, values + 1)
    return random.choice(values, count, p=weights / weights.sum())


def sparse(numbers: Numbers) -> Numbers:
    """Distinct numbers stay distinct, but spread over 47 bits."""
    return (numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) % np.uint64(2**47)).astype(np.int64)


def words(numbers: Numbers) -> pl.Series:
    """A word of three syllables for each number."""
    syllables, base = pl.Series(SYLLABLES), len(SYLLABLES)
    first, second, third = (syllables.gather(numbers // base**place % base) for place in range(3))
    return first + second + third
