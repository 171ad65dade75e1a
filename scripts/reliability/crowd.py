"""Many processes on one warehouse: every insert lands, and readers see only whole statements."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .skep import Skep

READERS = 2
# Each statement writes this many rows, spread over all the partitions.
ROWS, PARTITIONS = 12, 4

SETTINGS = "set hive.exec.dynamic.partition.mode=nonstrict;"
NUMBERS = f"(select explode(array({', '.join(map(str, range(ROWS)))})) n) numbers"
READ = "select 'log', id, count(*) from log group by id; select 'latest', id, count(*) from latest group by id"


def write(how: str, number: int) -> str:
    return f"insert {how} partition (p) select {number}, n % {PARTITIONS} from {NUMBERS};"


def read(skep: Skep) -> set[int]:
    """The inserts that are in the log."""
    rows = [line.split("\t") for line in skep.run(READ).splitlines()]
    if any(int(count) != ROWS for _, _, count in rows) or [row[0] for row in rows].count("latest") != 1:
        raise RuntimeError(f"a reader saw part of a statement: {rows}")
    return {int(number) for table, number, _ in rows if table == "log"}


def run(binary: Path, folder: Path, writers: int, inserts: int) -> Counter[str]:
    skep = Skep(binary, folder)
    tables = "".join(f"create table {name} (id int) partitioned by (p int);" for name in ["log", "latest"])
    skep.run(SETTINGS + tables + write("overwrite table latest", 0))
    scripts = [
        "".join(write("into log", number) for number in range(writer * inserts, (writer + 1) * inserts))
        for writer in range(writers)
    ]
    scripts += ["".join(write("overwrite table latest", number) for number in range(inserts))] * 2
    # Rewriting the log from itself must not lose what others add meanwhile.
    scripts.append("insert overwrite table log partition (p) select * from log;" * (inserts // 5))

    with ThreadPoolExecutor(len(scripts) + READERS) as pool:
        writing = [pool.submit(skep.run, SETTINGS + script) for script in scripts]

        def keep_reading() -> int:
            seen, reads = set[int](), 0
            while not all(writer.done() for writer in writing):
                earlier, seen, reads = seen, read(skep), reads + 1
                if not earlier <= seen:
                    raise RuntimeError(f"inserts vanished: {sorted(earlier - seen)}")
            return reads

        reading = [pool.submit(keep_reading) for _ in range(READERS)]
        for writer in writing:
            writer.result()
        reads = sum(reader.result() for reader in reading)
    if lost := set(range(writers * inserts)) - read(skep):
        raise RuntimeError(f"inserts were lost: {sorted(lost)}")
    return Counter({"inserts landed": writers * inserts, "reads saw whole statements": reads})
