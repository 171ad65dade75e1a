"""Queries that suit a MapReduce plan badly, kept so that the losses stay measured."""

from pathlib import Path

import polars as pl

from .data import Generator
from .suite import Query, Scan, Suite

WORDS = "select word, count(*) n from (select {} word from trackinfo) t group by word"
PAGES = "select page, sum(ms) ms from (select {} page, {} ms from app_log) t group by page"
FUNNEL = ", ".join(
    f"count(distinct case when url_page_id < {last} then end_user_id end) to_{last}" for last in (1010, 1100, 2000)
)


def page_times(scan: Scan) -> pl.LazyFrame:
    line = pl.col("line").str
    milliseconds = line.json_path_match("$.page.ms").cast(pl.Int64)
    return scan("app_log").group_by(page=line.json_path_match("$.page.id")).agg(milliseconds.sum())


QUERIES = [
    Query(
        "two windows",
        "select id, count(*) over (partition by url_page_id) n, sum(url_page_id) over (partition by province_id) s "
        "from trackinfo",
    ),
    Query(
        "two count distincts",
        "select province_id, count(distinct end_user_id) users, count(distinct query) queries from trackinfo "
        "group by province_id",
    ),
    Query("funnel of count distincts", f"select province_id, {FUNNEL} from trackinfo group by province_id"),
    Query(
        "count words",
        WORDS.format("unnest(string_split(url, '/'))"),
        lambda scan: scan("trackinfo").select(pl.col("url").str.split("/")).explode("url").group_by("url").len(),
        dialects={
            "skep": "select w, count(*) from trackinfo lateral view explode(split(url, '/')) t as w group by w",
            "clickhouse": WORDS.format("arrayJoin(splitByChar('/', url))"),
            "datafusion": WORDS.format("unnest(string_to_array(url, '/'))"),
        },
    ),
    Query(
        "replace many matches",
        "select regexp_replace(track_time, '[0-9]+', 'N', 'g') masked from trackinfo",
        lambda scan: scan("trackinfo").select(pl.col("track_time").str.replace_all("[0-9]+", "N")),
        dialects={
            "skep": "select regexp_replace(track_time, '[0-9]+', 'N') from trackinfo",
            "clickhouse": "select replaceRegexpAll(track_time, '[0-9]+', 'N') from trackinfo",
        },
    ),
    Query(
        "nested json_tuple",
        PAGES.format("line ->> '$.page.id'", "cast(line ->> '$.page.ms' as bigint)"),
        page_times,
        dialects={
            "skep": "select id, sum(cast(ms as bigint)) from app_log lateral view json_tuple(line, 'page') a as page "
            "lateral view json_tuple(page, 'id', 'ms') b as id, ms group by id",
            "clickhouse": PAGES.format("JSONExtractString(line, 'page', 'id')", "JSONExtractInt(line, 'page', 'ms')"),
            "datafusion": PAGES.format(
                """regexp_match(line, '"id":"([^"]*)"')[1]""",
                """cast(regexp_match(line, '"ms":([0-9]+)')[1] as bigint)""",
            ),
        },
    ),
]


def suite(work: Path, rows: int, seed: int) -> Suite:
    data = Generator(work, rows, seed)
    return Suite([data.trackinfo(), data.app_log()], QUERIES)
