"""Runs under spark-submit: writes down the seconds and the rows of each query in a request."""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main(request: Path, answer: Path) -> None:
    plan = json.loads(request.read_text())
    spark = SparkSession.builder.getOrCreate()
    # The default of 200 is meant for far more cores.
    spark.conf.set("spark.sql.shuffle.partitions", plan["partitions"])
    for table, folder in plan["tables"].items():
        spark.read.parquet(folder).createOrReplaceTempView(table)
    runs = []
    for query in plan["queries"]:
        started = time.monotonic()
        rows = spark.sql(query).collect()
        runs.append((time.monotonic() - started, ["\t".join(map(str, row)) for row in rows]))
    answer.write_text(json.dumps(runs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
