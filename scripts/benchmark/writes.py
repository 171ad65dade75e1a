"""Joins and GROUP BYs of the click log in Parquet, with large results that are written as Parquet or ORC."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from . import generated, shapes
from .data import Generator
from .suite import Query, Suite

QUERIES = [
    *(query for query in shapes.QUERIES if query.name in ("user join, all rows", "big join", "group by sparse keys")),
    Query(
        "group by url",
        "select url, count(*) pv, max(id) last_id from trackinfo group by url",
        lambda scan: scan("trackinfo").group_by("url").agg(pl.len(), pl.col("id").max()),
    ),
    Query(
        "group by two keys",
        "select end_user_id, province_id, count(*) pv, min(url_page_id) page from trackinfo "
        "group by end_user_id, province_id",
        lambda scan: (
            scan("trackinfo").group_by("end_user_id", "province_id").agg(pl.len(), pl.col("url_page_id").min())
        ),
    ),
    Query(
        "page join, all rows",
        "select t.id, t.province_id, t.end_user_id, t.query, p.page_name "
        "from trackinfo t join rpt_page_type p on t.url_page_id = p.page_id",
        lambda scan: (
            scan("trackinfo")
            .join(scan("rpt_page_type"), left_on="url_page_id", right_on="page_id")
            .select("id", "province_id", "end_user_id", "query", "page_name")
        ),
    ),
]


def suite(work: Path, rows: int, seed: int) -> Suite:
    data = Generator(work, rows, seed)
    tables = [data.trackinfo(), data.end_user(), data.rpt_page_type(), *map(data.search_log, ("bigtable", "bigtable2"))]
    queries = [
        replace(query, name=f"{query.name}, {output}", output=output)
        for output in ("parquet", "orc")
        for query in QUERIES
    ]
    return Suite([generated.as_parquet(table) for table in tables], queries)
