"""The five queries of the first tuning article."""

from pathlib import Path

import polars as pl

from .data import Generator
from .suite import Query, Scan, Suite

PAGE_VIEWS = (
    "select pt.page_id, count(t.url) pv from rpt_page_type pt join trackinfo t on pt.page_id = t.url_page_id {} "
    "group by pt.page_id"
)


def page_views(scan: Scan, third: tuple[str, str, str] | None = None) -> pl.LazyFrame:
    clicks = scan("trackinfo").join(scan("rpt_page_type"), left_on="url_page_id", right_on="page_id")
    if third:
        table, left_on, right_on = third
        clicks = clicks.join(scan(table), left_on=left_on, right_on=right_on)
    return clicks.group_by("url_page_id").agg(pl.col("url").count())


QUERIES = [
    Query("join + group by", PAGE_VIEWS.format(""), page_views),
    Query(
        "three tables, one key",
        PAGE_VIEWS.format("join rpt_page_kpi r on t.url_page_id = r.page_id"),
        lambda scan: page_views(scan, ("rpt_page_kpi", "url_page_id", "page_id")),
    ),
    Query(
        "three tables, two keys",
        PAGE_VIEWS.format("join rpt_province_kpi r on t.province_id = r.province_id"),
        lambda scan: page_views(scan, ("rpt_province_kpi", "province_id", "province_id")),
    ),
    Query(
        "group by user",
        "select end_user_id, count(*) pv from trackinfo group by end_user_id",
        lambda scan: scan("trackinfo").group_by("end_user_id").len(),
    ),
    Query(
        "count distinct by province",
        "select province_id, count(distinct end_user_id) users from trackinfo group by province_id",
        lambda scan: scan("trackinfo").group_by("province_id").agg(pl.col("end_user_id").drop_nulls().n_unique()),
    ),
]


def suite(work: Path, rows: int, seed: int) -> Suite:
    data = Generator(work, rows, seed)
    return Suite([data.trackinfo(), data.rpt_page_type(), data.rpt_page_kpi(), data.rpt_province_kpi()], [*QUERIES])
