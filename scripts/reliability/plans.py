"""Random combinations of the settings that may change a plan, but never its rows."""

import random

from .skep import ROOT

Settings = list[str]


def choose(rng: random.Random, is_large: bool) -> Settings:
    """Assignments, as in `hive.map.aggr=false`."""
    # Small enough to matter on tables of either size, and large enough not to make thousands of tasks and spills.
    splits, memory = (["40000", "300000"], ["1m", "4m"]) if is_large else (["150", "600"], ["16k", "64k"])
    few_rows = ["100", "5000"] if is_large else ["1", "4"]

    def any_of(name: str, *values: str) -> str:
        return f"{name}={rng.choice(values)}"

    tuned = (ROOT / "jobs/conf/tuned.hql").read_text().splitlines()
    chances = [
        (0.1, [line.removeprefix("set ").rstrip(";") for line in tuned if line.startswith("set ")]),
        (0.45, ["hive.cbo.enable=true"]),
        # Most rules wait for large tables, and wrong statistics make small ones look so.
        (0.6, [f"skep.stats.distort={rng.randint(1, 1_000_000)}"]),
        (0.3, [any_of("hive.transpose.aggr.join", "true", "true", "false")]),
        (0.3, ["hive.auto.convert.join=true"]),
        (0.25, ["skep.join.reorder=true"]),
        (0.2, ["hive.auto.convert.join=true", "skep.join.filter.by.keys=true", f"{VERY_SMALL}=0"]),
        (0.1, ["skep.join.filter.by.keys=false"]),
        (0.15, [any_of("hive.mapjoin.smalltable.filesize", *splits)]),
        (0.05, ["hive.auto.convert.join.noconditionaltask=false"]),
        (0.1, ["hive.ignore.mapjoin.hint=true"]),
        (0.2, [any_of("hive.mapjoin.cache.numrows", *few_rows)]),
        (0.2, ["hive.optimize.bucketmapjoin=true"]),
        (0.4, ["hive.optimize.bucketmapjoin=true", "hive.optimize.bucketmapjoin.sortedmerge=true"]),
        (0.25, ["hive.optimize.skewjoin=true", any_of("hive.skewjoin.key", *few_rows)]),
        (0.15, ["skep.join.skip.null.keys=false"]),
        (0.5, ["hive.optimize.correlation=true"]),
        (0.15, ["hive.optimize.ppd=false"]),
        (0.2, ["hive.map.aggr=false"]),
        (0.15, [any_of("hive.groupby.mapaggr.checkinterval", *few_rows)]),
        (0.2, ["hive.groupby.skewindata=true"]),
        (0.3, ["skep.groupby.hash.min.input=1"]),
        (0.2, ["hive.optimize.shared.work=false"]),
        (0.55, [any_of("mapreduce.job.reduces", "1", "2", "3", "3", "5")]),
        (0.2, [any_of("mapreduce.input.fileinputformat.split.maxsize", *splits)]),
        (0.1, [any_of("hive.input.format", *(f"org.apache.hadoop.hive.ql.io.{name}" for name in INPUT_FORMATS))]),
        (0.15, [any_of("skep.memory", *memory)]),
        (0.15, ["hive.exec.parallel=true"]),
        (0.6, [any_of("skep.threads", "1", "1", "3", "16", "64", str(rng.randint(2, 64)))]),
    ]
    return [assignment for chance, assignments in chances if rng.random() < chance for assignment in assignments]


VERY_SMALL = "hive.auto.convert.join.noconditionaltask.size"
INPUT_FORMATS = ["HiveInputFormat", "BucketizedHiveInputFormat"]
