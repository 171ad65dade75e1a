#!/usr/bin/env python3
"""Runs the manual's benchmark commands on a little data. They install the peers and compare the rows as usual."""

import argparse
import shlex
import subprocess
from pathlib import Path

import manual


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skep", type=Path, default=manual.ROOT / "target/debug/skep")
    parser.add_argument("--work", type=Path, default=manual.ROOT / "target/benchmark")
    args = parser.parse_args()
    small = shlex.join(["--rows", "20000", "--skep", str(args.skep.resolve()), "--work", str(args.work.resolve())])
    # The last of a repeated flag counts, so these go at the end of a command.
    replacements = {
        r"(?m)^scripts/bench\.py tpcds[^#\n]*": r"\g<0> --only Q3 Q16 Q36 Q72 --runs 1 ",
        r"(?m)^scripts/bench(_jobs)?\.py[^#\n]*": r"\g<0> --scale 0.03 ",
        r"(?m)^scripts/[^#\n]*": rf"\g<0> {small} ",
    }
    manual.run(__file__, None, folder=manual.ROOT, replacements=replacements)
    python = args.work.resolve() / "venv/bin/python"
    subprocess.run([python, "-m", "unittest", "benchmark.test_checks"], cwd=manual.ROOT / "scripts", check=True)


if __name__ == "__main__":
    main()
