#!/usr/bin/env python3
"""Checks skep's ORC and Parquet files against other programs. Needs pyarrow.

exchange:  files of every type go from skep to pyarrow and, given --hive, to Hive, and back.
times:     old and awkward dates and times, and LZ4 pages, go between skep and --hive or --spark, in two zones.
skipping:  --hive, --spark and pyarrow filter skep's long files by their indexes. Its ORC is about as small as Hive's.
examples:  skep reads the files below the given folders as pyarrow does, or refuses them by name.
           Meant for `examples` of github.com/apache/orc and `data` of github.com/apache/parquet-testing.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from columnar import examples, exchange, skipping, times
from columnar.common import Cli
from isolation import ignore_hive_site


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["exchange", "times", "skipping", "examples"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--skep", default="target/release/skep")
    parser.add_argument("--hive", help="a command that takes the flags of Hive's CLI")
    parser.add_argument("--spark", help="a command that takes the flags of spark-sql")
    args = parser.parse_args()
    ignore_hive_site()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        skep = Cli([args.skep, "--hiveconf", f"hive.metastore.warehouse.dir={work}/warehouse"])
        if args.check == "examples":
            return examples.run(skep, args.folders, work)
        hive, spark = (Cli([command]) if command else None for command in (args.hive, args.spark))
        if args.check == "exchange":
            return exchange.run(skep, hive, work)
        return (times.run if args.check == "times" else skipping.run)(skep, hive, spark, work)


if __name__ == "__main__":
    sys.exit(main())
