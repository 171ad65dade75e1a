"""The articles' experiments: a query before and after one technique."""

from dataclasses import dataclass

from .articles import PAGE_VIEWS
from .data import Generator
from .suite import Table


@dataclass
class Variant:
    sql: str
    conf: tuple[str, ...] = ()
    """Files in jobs/conf."""


@dataclass
class Experiment:
    name: str
    before: Variant
    after: Variant
    articles_gain: str = ""
    """Empty where the articles give no figure."""
    setup: str = ""
    """Statements that run once, untimed."""
    shuffles_nothing: bool = False


def by_setting(name: str, sql: str, before: tuple[str, ...], after: tuple[str, ...]) -> Experiment:
    return Experiment(name, Variant(sql, before), Variant(sql, after))


def tables(data: Generator) -> list[Table]:
    logs = [data.search_log("bigtable"), data.search_log("bigtable2")]
    return [data.trackinfo(), data.end_user(), data.rpt_page_type(), data.rpt_page_kpi(), *logs]


VISITS = (
    "select u.id, t.url, t.track_time from end_user u "
    "join (select {} end_user_id, url, track_time from trackinfo) t on u.id = t.end_user_id"
)
# The guests' clicks are kept, so they are work for their reducer, as every row is in Hive.
ALL_VISITS = VISITS.replace(" join ", " right join ")
# Negative, because the article's own salt matches real ids and so adds rows.
SALT = "coalesce(end_user_id, -1 - floor(rand() * 1000000))"
PILE_UP = ("null_key_pile_up",)

SEARCHES = "select b.id, b.t, b.uid, b.keyword, b.url_rank, b.click_num, b.click_url from {} s join {} b on b.id = s.id"
BUCKETED = """
create table {0}_buck (id bigint, t bigint, uid string, keyword string, url_rank int, click_num int, click_url string)
clustered by (id) sorted by (id) into 2 buckets row format delimited fields terminated by '\\t';
insert overwrite table {0}_buck select * from {0};
"""

THREE_TABLES = PAGE_VIEWS.format("join rpt_page_kpi r on t.url_page_id = r.page_id")
# The same rows, but the planner cannot tell that the second key is the first.
THREE_TABLES_APART = PAGE_VIEWS.format("join rpt_page_kpi r on abs(t.url_page_id) = r.page_id")
BIG_TABLE_FIRST = PAGE_VIEWS.format("").replace(
    "rpt_page_type pt join trackinfo t", "trackinfo t join rpt_page_type pt"
)

CLICKS_BY = "select {0}, count(url) pv from trackinfo group by {0}"
USERS = "select count(distinct end_user_id) users from trackinfo"
UNCOMBINED = ("no_map_aggregation",)

EXPERIMENTS = [
    Experiment("salting NULL keys", Variant(VISITS.format(""), PILE_UP), Variant(VISITS.format(SALT), PILE_UP), "2x"),
    Experiment(
        "salting NULL keys, outer join",
        Variant(ALL_VISITS.format(""), PILE_UP),
        Variant(ALL_VISITS.format(SALT), PILE_UP),
        "2x",
    ),
    by_setting("skipping NULL keys", VISITS.format(""), PILE_UP, ()),
    Experiment(
        "sort-merge bucket join",
        Variant(SEARCHES.format("bigtable", "bigtable2")),
        Variant(SEARCHES.format("bigtable_buck", "bigtable2_buck"), ("sort_merge_bucket_join",)),
        "1.68x",
        setup=BUCKETED.format("bigtable") + BUCKETED.format("bigtable2"),
        shuffles_nothing=True,
    ),
    by_setting("map join", PAGE_VIEWS.format(""), (), ("map_join",)),
    Experiment("job merging: joins on one key", Variant(THREE_TABLES_APART), Variant(THREE_TABLES)),
    by_setting("job merging: join and GROUP BY", PAGE_VIEWS.format(""), (), ("correlation",)),
    Experiment("table order: small table first", Variant(BIG_TABLE_FIRST), Variant(PAGE_VIEWS.format(""))),
    by_setting("skew join", PAGE_VIEWS.format(""), (), ("skew_join",)),
    by_setting("map aggregation", CLICKS_BY.format("url_page_id"), UNCOMBINED, ("map_aggregation",)),
    by_setting("skewindata", CLICKS_BY.format("end_user_id"), UNCOMBINED, (*UNCOMBINED, "skew_in_data")),
    Experiment(
        "COUNT(DISTINCT): NULLs filtered out",
        Variant(USERS, UNCOMBINED),
        Variant(f"{USERS} where end_user_id is not null", UNCOMBINED),
    ),
    by_setting("COUNT(DISTINCT): skewindata", USERS, (), ("skew_in_data",)),
]
