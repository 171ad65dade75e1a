#!/usr/bin/env python3
"""Kills the real binary in the middle of statements, and then crowds one warehouse with writers and readers.

It stops at the first state that is neither the old nor the new one, at a lost row, and at a leftover file.
"""

import argparse
import random
import tempfile
from pathlib import Path

from benchmark.setup import skep_binary
from reliability import crowd, full_disk, kills, skep


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200, help="not counting those that come after the statement")
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--inserts", type=int, default=25, help="by each writer")
    parser.add_argument("--small-disk", type=Path, help="also fill this disk, such as a tmpfs of 16 MB")
    skep.add_arguments(parser)
    args = parser.parse_args()

    binary = skep_binary(args.skep)
    with tempfile.TemporaryDirectory(prefix="skep-stress-") as name:
        outcomes = kills.run(binary, Path(name), args.kills, random.Random(args.seed))
        outcomes += crowd.run(binary, Path(name) / "crowd", args.writers, args.inserts)
    if args.small_disk:
        with tempfile.TemporaryDirectory(dir=args.small_disk) as name:
            outcomes += full_disk.run(binary, Path(name).resolve())
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:5} {outcome}")


if __name__ == "__main__":
    main()
