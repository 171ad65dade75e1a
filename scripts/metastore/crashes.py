"""Commits under races and kills, between machines that share only the metastore and the files."""

import random
import time

from .site import Site, same

PARTITIONS = 12


def races(site: Site) -> None:
    site.skep("create table raced (id int) partitioned by (ds string)")
    script = "".join(f"insert into raced partition (ds = 'd{n % 2}') values ({{0}}{n});" for n in range(4))
    writers = [site.start(script.format(writer), f"m{writer}") for writer in range(1, 5)]
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    expected = [f"{writer}{n}" for writer in range(1, 5) for n in range(4)]
    same(site.skep("select id from raced order by id"), expected, "the rows")


def kills(site: Site, count: int) -> None:
    """Each statement raises the one number in all the partitions, so a half-done commit shows two numbers."""
    dynamic = "set hive.exec.dynamic.partition.mode=nonstrict;"
    site.skep(f"""{dynamic}create table killed (n int) partitioned by (ds int);
        insert into killed partition (ds) select 0, posexplode_ds from (select 1) t
        lateral view posexplode(split(space({PARTITIONS - 1}), ' ')) e as posexplode_ds, blank""")
    statement = f"{dynamic}insert overwrite table killed partition (ds) select n + 1, ds from killed"
    started = time.monotonic()
    site.skep(statement)
    seconds, number, chance, unfinished = time.monotonic() - started, 1, random.Random(1), 0
    for kill in range(count):
        writer = site.start(statement)
        time.sleep(seconds * chance.uniform(0.3, 1.0))
        writer.kill()
        writer.communicate()
        journals = site.attempt(f"dfs -ls {site.warehouse}/killed/.skep-staging-commits/*.journal", "lister").stdout
        unfinished += ".journal" in journals
        # Another machine must wait half a minute to be sure that the writer is dead, so it gets only the first few.
        machine = "b" if ".journal" in journals and unfinished <= count // 20 else "a"
        [row] = site.skep("select min(n), max(n), count(*), count(distinct ds) from killed", machine)
        low, high, rows, partitions = map(int, row.split())
        assert low == high in (number, number + 1) and rows == partitions == PARTITIONS, f"kill {kill} left {row}"
        number = low
    site.skep(statement)
    same([line for line in site.skep(f"dfs -ls -R {site.warehouse}/killed") if ".skep-" in line], [], "what is left")
    print(f"   {unfinished} of {count} kills left a journal")
