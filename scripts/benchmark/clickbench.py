"""ClickBench's queries on generated rows. Its columns and queries are read from a checkout of its repository.

The rows are visits of a few hits each, sorted by site, day and visitor as the original's are. Sites, pages, phrases and
most codes follow Zipf's law, and the values that the queries look for occur.
"""

import datetime
from pathlib import Path

import numpy as np
import polars as pl
import sqlglot
from pyarrow import parquet
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from .data import Numbers, hot, words
from .generated import hive_type
from .reference import Reference
from .suite import Query, Suite, Table

GROUP_ROWS = 500_000
HITS_PER_VISIT = 6
SITES = 2_000
JULY = datetime.datetime(2013, 7, 1)
SOUGHT = {"userid": 435090932899640449, "refererhash": 3594120000172545465, "urlhash": 2868770270353813622}
TYPES = {"SMALLINT": pl.Int16, "INT": pl.Int32, "BIGINT": pl.Int64, "DATE": pl.Date, "TIMESTAMP": pl.Datetime("us")}


def declared(checkout: Path) -> dict[str, str]:
    create = sqlglot.parse_one((checkout / "duckdb/create.sql").read_text(), read="duckdb")
    kinds = {column.name.lower(): column.args["kind"].this.name for column in create.find_all(exp.ColumnDef, bfs=False)}
    return {name: kind.removesuffix("NTZ") for name, kind in kinds.items()}


def scattered(numbers: Numbers) -> Numbers:
    return (numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(1)).astype(np.int64)


def group(random: np.random.Generator, sites: Numbers, total: int, columns: dict[str, str]) -> pl.DataFrame:
    count = len(sites)
    visits: Numbers = (random.random(count) < 1 / HITS_PER_VISIT).astype(np.int64).cumsum()

    def of_visit(values: int) -> Numbers:
        return hot(random, values, count + 1)[visits]

    def sometimes(share: float, values: Numbers) -> Numbers:
        return np.where(random.random(count + 1)[visits] < share, 1 + values, 0)

    users = random.integers(0, max(total // 2, 1), count + 1)[visits]
    pages, referers = (sites * 1_000_003 + hot(random, max(total // 20, 2), count) for _ in range(2))
    phrases = sometimes(0.14, hot(random, max(total, 2), count))
    seconds = random.integers(0, 31 * 86_400 - 600, count + 1)[visits] + random.integers(0, 600, count)
    frame = pl.DataFrame(
        {
            "watchid": random.integers(0, 2**63 - 1, count),
            "counterid": np.where(sites == 9, 62, 100 + sites),
            "userid": np.where(users % 1_000_000 == 7, SOUGHT["userid"], scattered(users)),
            "clientip": scattered(users // 2) >> 33,
            "regionid": 1 + of_visit(5_000),
            "resolutionwidth": 1024 + 16 * of_visit(100),
            "windowclientwidth": 600 + of_visit(1_500),
            "windowclientheight": 300 + of_visit(1_000),
            "mobilephone": sometimes(0.06, of_visit(40)),
            "searchengineid": np.where(phrases > 0, 1 + of_visit(90), 0),
            "advengineid": sometimes(0.007, of_visit(18)),
            "traficsourceid": of_visit(10) - 1,
            "urlhash": np.where(pages % 1_000_003 == 0, SOUGHT["urlhash"], scattered(pages)),
            "refererhash": np.where(referers % 1_000_003 == 0, SOUGHT["refererhash"], scattered(referers)),
            "second": seconds,
            "page": pages,
            "from": referers,
            "phrase": phrases,
            "site": words(sites),
            **{f"page{place}": words(pages * step) for place, step in enumerate((1, 7919, 104_729))},
            **{f"from{place}": words(referers * step) for place, step in enumerate((1, 31))},
            "host": words(of_visit(50_000)),
            **{f"phrase{place}": words(phrases * step) for place, step in enumerate((1, 613))},
        }
    )
    time = pl.lit(JULY) + pl.duration(seconds="second")
    site = pl.when(pl.col("page") % 5_000 == 13).then(pl.lit("google")).otherwise("site")
    brand = pl.when(pl.col("page") % 1_500 == 13).then(pl.lit("Google")).otherwise("site")
    frame = frame.with_columns(
        eventtime=time,
        eventdate=time.dt.date(),
        url=pl.format("http://{}.example/{}/{}/{}.html?session={}", site, "page0", "page1", "page2", "page"),
        title=pl.format("Страница {} {}: новости и объявления {} - {}", "page0", "page1", "page2", brand),
        referer=pl.when(pl.col("from") % 5 > 0)
        .then(pl.format("http://www.{}.example/{}/search?text={}&n={}", "host", "from0", "from1", "from"))
        .otherwise(pl.lit("")),
        searchphrase=pl.when(pl.col("phrase") > 0)
        .then(pl.format("купить {} {}", "phrase0", "phrase1"))
        .otherwise(pl.lit("")),
        mobilephonemodel=pl.when(pl.col("mobilephone") > 0)
        .then(pl.format("Phone {}", "mobilephone"))
        .otherwise(pl.lit("")),
    )
    rest = {}
    for name, kind in columns.items():
        if name in frame.columns:
            continue
        if name.startswith(("is", "dont", "has", "with")):
            rest[name] = pl.Series(random.random(count) < 0.08)
        elif kind == "TIMESTAMP":
            rest[name] = frame["eventtime"]
        elif kind in TYPES:
            rest[name] = pl.Series(of_visit(30 if kind == "SMALLINT" else 20_000))
        else:
            rest[name] = words(of_visit(200)).zip_with(pl.Series(sometimes(0.1, visits) > 0), pl.Series([""] * count))
    frame = frame.with_columns(**rest).sort("counterid", "eventdate", "userid", "eventtime")
    return frame.select(pl.col(name).cast(TYPES.get(kind, pl.String)) for name, kind in columns.items())


def hits(work: Path, rows: int, seed: int, columns: dict[str, str]) -> Table:
    table = Table("hits", work / f"clickbench-{rows}-{seed}", {}, format="parquet")
    if not table.file.exists():
        table.folder.mkdir(parents=True, exist_ok=True)
        random, unfinished = np.random.default_rng(seed), table.folder / ".unfinished"
        sites = np.sort(hot(random, SITES, rows))
        groups = (
            group(random, sites[start : start + GROUP_ROWS], rows, columns) for start in range(0, rows, GROUP_ROWS)
        )
        first = next(groups).to_arrow()
        with parquet.ParquetWriter(unfinished, first.schema, compression="snappy", store_schema=False) as writer:
            writer.write_table(first)
            for frame in groups:
                writer.write_table(frame.to_arrow())
        unfinished.rename(table.file)
    table.columns = {column: hive_type(kind) for column, kind in pl.read_parquet_schema(table.file).items()}
    return table


def query(number: int, text: str) -> Query:
    """DuckDB's text, but for the length in bytes, and in HiveQL for groups in a replacement and for a time's minute."""
    tree = normalize_identifiers(sqlglot.parse_one(text, read="duckdb"), dialect="duckdb")
    sql = tree.sql("duckdb")
    portable = sql.replace("STRLEN(", "OCTET_LENGTH(")
    hive = sqlglot.transpile(portable, read="duckdb", write="hive")[0].replace(r"'\\1'", "'$1'")
    hive = hive.replace("TRUNC(eventtime, 'MINUTE')", "FLOOR(eventtime TO MINUTE)")
    dialects = {"skep": hive, "polars": portable, "datafusion": portable, "clickhouse": portable}
    return Query(f"Q{number}", sql, dialects=dialects, is_approximate=True)


def suite(work: Path, rows: int, seed: int, checkout: Path) -> Suite:
    tables = [hits(work, rows, seed, declared(checkout))]
    texts = (checkout / "duckdb/queries.sql").read_text().splitlines()
    return Suite(tables, [query(number, text) for number, text in enumerate(texts)], Reference(tables).check)
