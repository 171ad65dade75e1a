"""A query for each family of functions and operators. Each gives one row, which both engines print alike."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl

from .data import Generator, Numbers, hot, words
from .suite import Query, Suite, Table

COLUMNS = {
    "id": "bigint",
    "shop": "int",
    "n": "int",
    "x": "double",
    "price": "decimal(9,2)",
    "d": "date",
    "ts": "timestamp",
    "word": "string",
    "tags": "string",
    "url": "string",
    "doc": "string",
}


def table(generator: Generator) -> Table:
    def chunk(random: np.random.Generator, rows: Numbers) -> pl.DataFrame:
        count = len(rows)
        frame = pl.DataFrame(
            {
                "id": rows,
                "shop": random.integers(0, 1000, count),
                "number": random.integers(1, 10**6, count),
                "is_missing": random.random(count) < 0.1,
                "x": random.integers(1, 10**7, count) / 1000,
                "cents": random.integers(100, 10**6, count),
                "second": random.integers(0, 10 * 365 * 86_400, count),
                "word": words(random.integers(0, 10**6, count)),
                "tag": words(hot(random, 2000, count)),
            }
        )
        time = pl.lit(datetime.datetime(2015, 1, 1)) + pl.duration(seconds="second")
        json = [pl.lit('{"n":'), pl.col("number"), pl.lit(',"page":{"id":"'), pl.col("tag"), pl.lit('"}}')]
        return frame.with_columns(
            n=pl.when(~pl.col("is_missing")).then("number"),
            price=(pl.col("cents") / 100).cast(pl.Decimal(9, 2)),
            d=time.dt.strftime("%Y-%m-%d"),
            ts=time.dt.strftime("%Y-%m-%d %H:%M:%S"),
            tags=pl.format("{},{},{}", "tag", "shop", "word"),
            url=pl.format("http://{}.example.com/item/{}?q={}", "tag", "number", "word"),
            doc=pl.concat_str(json),
        )

    return generator.table("sales", COLUMNS, generator.rows, chunk, "n")


def query(name: str, sql: str, duckdb: str | None = None) -> Query:
    return Query(name, sql, dialects={"duckdb": duckdb} if duckdb else {})


def wrapped(template: str, name: str, hive: str, duckdb: str | None) -> Query:
    return query(name, template.format(hive), duckdb and template.format(duckdb))


def number(name: str, hive: str, duckdb: str | None = None) -> Query:
    return wrapped("select sum({}) from sales", name, hive, duckdb)


def fraction(name: str, hive: str, duckdb: str | None = None) -> Query:
    return wrapped("select sum(cast(floor({}) as bigint)) from sales", name, hive, duckdb)


def text(name: str, hive: str, duckdb: str | None = None) -> Query:
    """Unlike a length, the greatest value cannot be had without computing each one."""
    return wrapped("select max({}) from sales", name, hive, duckdb)


def condition(name: str, hive: str, duckdb: str | None = None) -> Query:
    return wrapped("select count(*) from sales where {}", name, hive, duckdb)


def per_shop(name: str, hive: str, duckdb: str | None = None) -> Query:
    template = "select sum(cast(floor(v) as bigint)) from (select {} v from sales group by shop) t"
    return wrapped(template, name, hive, duckdb)


def window(name: str, sql: str) -> Query:
    return query(name, f"select sum(v) from (select {sql} v from sales) t")


QUERIES = [
    number("reading alone", "id"),
    number("integer arithmetic", "(id * 7 + n) % 1000 - shop"),
    number("bit operators", "(id & n) | shop"),
    fraction("double arithmetic", "x * x / (x + 1)"),
    fraction("decimal arithmetic", "price * price + price * 1.08"),
    fraction("mathematics", "sqrt(x) + ln(x) + sin(x) + pow(x, 0.3)"),
    fraction("round", "round(x * 1.0001, 1) + round(price, 1)"),
    condition("comparisons", "n between 1000 and 900000 and (x > 5000 or word < 'm') and not shop = 7"),
    condition("in", "shop in (1, 5, 9, 200, 404, 777) or word in ('bababa', 'cecece', 'didido')"),
    number(
        "case, coalesce", "case when shop < 100 then 1 when x < 5000 then coalesce(n, 0) else greatest(id, shop) end"
    ),
    text("cast to string", "cast(x as string)"),
    number("cast from string", "cast(substr(cast(id as string), 1, 5) as int)"),
    text("cast of timestamps", "cast(cast(ts as string) as timestamp)"),
    number("length, instr", "length(url) + instr(url, 'item')"),
    text("substr, trim", "trim(substr(url, 8, 20))"),
    text("upper, reverse", "reverse(upper(url))"),
    text("concat, lpad", "concat_ws('-', word, concat(tags, '!'), lpad(word, 12, '*'))"),
    text("replace", "replace(url, 'example', 'shop')"),
    text("translate", "translate(word, 'aeiou', '12345')"),
    number("levenshtein", "levenshtein(word, 'banana')"),
    text("printf", "printf('%s-%06d', word, shop)"),
    condition("like", "url like '%ba%item/1%'"),
    condition("rlike", "url rlike '/[0-9]+5\\\\?q=[a-m]'", "regexp_matches(url, '/[0-9]+5\\?q=[a-m]')"),
    text("regexp_extract", "regexp_extract(url, 'item/([0-9]+)', 1)"),
    text("regexp_replace", "regexp_replace(url, '[0-9]+', '#')", "regexp_replace(url, '[0-9]+', '#', 'g')"),
    text("split", "split(tags, ',')[2]", "split_part(tags, ',', 3)"),
    text("parse_url", "parse_url(url, 'HOST')", "split_part(url, '/', 3)"),
    text("get_json_object", "get_json_object(doc, '$.page.id')", "json_extract_string(doc, '$.page.id')"),
    text("md5", "md5(url)"),
    text("sha2", "sha2(url, 256)", "sha256(url)"),
    text("hex, base64", "concat(hex(word), base64(binary(url)))", "concat(hex(word), base64(encode(url)))"),
    number("date fields", "year(d) + month(d) + weekofyear(d) + hour(ts)"),
    number("date arithmetic", "datediff(date_add(d, shop), to_date(ts))", "(d + shop) - cast(ts as date)"),
    text("add_months", "last_day(add_months(d, 5))", "last_day(d + interval 5 month)"),
    text("intervals", "ts + interval '36' hour"),
    text("date_format", "date_format(ts, 'yyyy/MM/dd HH:mm')", "strftime(ts, '%Y/%m/%d %H:%M')"),
    number(
        "unix_timestamp",
        "unix_timestamp(cast(ts as string))",
        "cast(epoch(strptime(cast(ts as string), '%Y-%m-%d %H:%M:%S')) as bigint)",
    ),
    text(
        "time zones", "from_utc_timestamp(ts, 'America/New_York')", "timezone('America/New_York', timezone('UTC', ts))"
    ),
    number("arrays", "sort_array(array(shop, id % 1000, 500))[1]", "list_sort([shop, id % 1000, 500])[2]"),
    number(
        "maps, structs",
        "map('a', shop, 'b', n)['b'] + named_struct('k', id).k",
        "map {'a': shop, 'b': n}['b'] + ({'k': id}).k",
    ),
    per_shop("sum, avg, min, count", "sum(price) + avg(n) + min(x) + count(n)"),
    per_shop("variance, corr", "stddev_pop(x) + 1000 * corr(x, n)"),
    per_shop("count distinct", "count(distinct word)"),
    per_shop("percentile", "percentile(n, 0.5)", "quantile_cont(n, 0.5)"),
    per_shop("collect_list", "size(collect_list(word))", "len(list(word))"),
    per_shop("collect_set", "size(collect_set(id % 997))", "len(list(distinct id % 997))"),
    query(
        "explode",
        "select max(tag) from sales lateral view explode(split(tags, ',')) t as tag",
        "select max(tag) from (select unnest(string_split(tags, ',')) tag from sales)",
    ),
    query(
        "json_tuple",
        "select max(a), max(b) from sales lateral view json_tuple(doc, 'n', 'page') t as a, b",
        "select max(v[1]), max(v[2]) from (select json_extract_string(doc, ['n', 'page']) v from sales)",
    ),
    window("rank", "rank() over (partition by shop order by x)"),
    window("lag", "lag(n) over (partition by shop order by id)"),
    window("running sum", "sum(n) over (partition by shop order by id)"),
    window("sliding max", "max(n) over (partition by shop order by id rows between 20 preceding and current row)"),
]


def suite(work: Path, rows: int, seed: int) -> Suite:
    return Suite([table(Generator(work, rows, seed))], list(QUERIES))
