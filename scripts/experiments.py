#!/usr/bin/env python3
"""Repeats the tuning articles' experiments: each technique's gain beside theirs, and what it did to the reducers.

The first run installs Polars with pip and generates the data, both under --work.
"""

import argparse

from benchmark import setup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="WORD", help="just the experiments with one of these in the name")
    parser.add_argument("--runs", type=int, default=3, help="runs of each query; the fastest counts")
    parser.add_argument("--reducers", type=int, default=8, help="reducers in each job; -1 lets skep choose")
    parser.add_argument("--split-megabytes", type=int, default=256, help="the most input for one map task")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark import data, techniques, trial

    experiments = [one for one in techniques.EXPERIMENTS if any(word in one.name for word in args.only or [""])]
    if not experiments:
        parser.error(f"the experiments are: {'; '.join(one.name for one in techniques.EXPERIMENTS)}")
    tables = techniques.tables(data.Generator(args.work, args.rows, args.seed))
    settings = [f"mapreduce.job.reduces={args.reducers}", f"mapred.max.split.size={args.split_megabytes * 10**6}"]
    trial.run(experiments, tables, setup.skep_binary(args.skep), args.work, args.runs, settings)


if __name__ == "__main__":
    main()
