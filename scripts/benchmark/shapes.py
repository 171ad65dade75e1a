"""The article's queries and other shapes of work, with sparse keys, string keys and wide rows."""

from pathlib import Path

import polars as pl

from . import articles
from .data import Generator
from .suite import Query, Scan, Suite

SEARCH_COLUMNS = "id bigint, t bigint, uid string, keyword string, url_rank int, click_num int, click_url string"
BIG_JOIN = "select b.id, b.t, b.uid, b.keyword, b.url_rank, b.click_num, b.click_url from {} s join {} b on b.id = s.id"
BUCKETING = "".join(
    f"create table {name}_buckets ({SEARCH_COLUMNS}) clustered by (id) sorted by (id) into 2 buckets "
    f"row format delimited fields terminated by '\\t'; insert overwrite table {name}_buckets select * from {name};"
    for name in ("bigtable", "bigtable2")
)
TAGS = (
    "select tag, version, count(*) n from (select {tags} tag, {version} version from app_log) t group by tag, version"
)


def big_join(scan: Scan) -> pl.LazyFrame:
    return scan("bigtable2").join(scan("bigtable").select("id"), on="id")


def top_clicks(scan: Scan) -> pl.LazyFrame:
    best = pl.col("id").top_k_by(["track_time", "id"], 3)
    return scan("trackinfo").group_by("url_page_id").agg(best).explode("id")


def tags(scan: Scan) -> pl.LazyFrame:
    line = pl.col("line").str
    events = scan("app_log").select(
        tag=line.json_path_match("$.tags").str.split(","),
        version=line.json_path_match("$.agent").str.extract("Shop/([0-9]+)", 1),
    )
    return events.explode("tag").group_by("tag", "version").len()


QUERIES = [
    Query(
        "user join, all rows",
        "select u.id, u.name, t.url, t.track_time from end_user u join trackinfo t on u.id = t.end_user_id",
        lambda scan: (
            scan("trackinfo")
            .join(scan("end_user"), left_on="end_user_id", right_on="id")
            .select("end_user_id", "name", "url", "track_time")
        ),
    ),
    Query("big join", BIG_JOIN.format("bigtable", "bigtable2"), big_join),
    Query(
        "big join, bucketed",
        BIG_JOIN.format("bigtable", "bigtable2"),
        big_join,
        dialects={"skep": BIG_JOIN.format("bigtable_buckets", "bigtable2_buckets")},
        skep_setup=BUCKETING,
    ),
    Query(
        "group by strings",
        "select url, count(*) pv from trackinfo where url like '%/product/%1%' group by url",
        lambda scan: scan("trackinfo").filter(pl.col("url").str.contains("/product/.*1")).group_by("url").len(),
    ),
    Query(
        "group by sparse keys",
        "select uid, count(*) n, sum(click_num) clicks, max(t) latest from bigtable group by uid",
        lambda scan: scan("bigtable").group_by("uid").agg(pl.len(), pl.col("click_num").sum(), pl.col("t").max()),
    ),
    Query(
        "top 3 per group",
        "select url_page_id, id from (select url_page_id, id, row_number() over "
        "(partition by url_page_id order by track_time desc, id desc) place from trackinfo) t where place <= 3",
        top_clicks,
        dialects={
            "clickhouse": "select url_page_id, arrayJoin(groupArraySorted(3)((-toInt64(toDateTime(track_time)), -id)))"
            ".2 * -1 from trackinfo group by url_page_id"
        },
    ),
    Query(
        "order by",
        "select id, url, track_time from trackinfo order by track_time, id",
        lambda scan: scan("trackinfo").select("id", "url", "track_time").sort("track_time", "id"),
        is_ordered=True,
    ),
    Query(
        "dynamic partitions",
        "select id, url, end_user_id, track_time, province_id from trackinfo",
        lambda scan: scan("trackinfo").select("id", "url", "end_user_id", "track_time", "province_id"),
        partition_by="province_id",
        skep_insert="set hive.exec.dynamic.partition.mode=nonstrict; drop table if exists by_province; "
        "create external table by_province (id bigint, url string, end_user_id bigint, track_time string) "
        "partitioned by (province_id int) row format delimited fields terminated by '\\t' location '{out}'; "
        "insert overwrite table by_province partition (province_id)",
    ),
    Query(
        "json, regex, explode",
        TAGS.format(
            tags="unnest(string_split(json_extract_string(line, '$.tags'), ','))",
            version="regexp_extract(json_extract_string(line, '$.agent'), 'Shop/([0-9]+)', 1)",
        ),
        tags,
        dialects={
            "skep": "select tag, version, count(*) n from (select get_json_object(line, '$.tags') tags, "
            "regexp_extract(get_json_object(line, '$.agent'), 'Shop/([0-9]+)', 1) version from app_log) t "
            "lateral view explode(split(tags, ',')) x as tag group by tag, version",
            "clickhouse": TAGS.format(
                tags="arrayJoin(splitByChar(',', JSONExtractString(line, 'tags')))",
                version="extract(JSONExtractString(line, 'agent'), 'Shop/([0-9]+)')",
            ),
            # DataFusion has no JSON functions, so it matches the text.
            "datafusion": TAGS.format(
                tags="""unnest(string_to_array(regexp_match(line, '"tags":"([^"]*)"')[1], ','))""",
                version="""regexp_match(line, '"agent":"Shop/([0-9]+)')[1]""",
            ),
        },
    ),
]


def suite(work: Path, rows: int, seed: int) -> Suite:
    data, first = Generator(work, rows, seed), articles.suite(work, rows, seed)
    tables = [data.end_user(), data.search_log("bigtable"), data.search_log("bigtable2"), data.app_log()]
    return Suite(first.tables + tables, first.queries + QUERIES)
