#!/usr/bin/env python3
"""Runs skep against real metastores on loopback, beside the Hive that belongs to each."""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import manual
from metastore import crashes, guards, turns
from metastore.site import Site, lines, same, site

ROOT = Path(__file__).resolve().parent.parent


def cases(at: Site, folders: list[Path]) -> None:
    for script in sorted(script for folder in folders for script in folder.resolve().glob("*.hql")):
        at.clear()
        command = [str(at.binary), "-S", *at.flags(), "-f", script.name]
        done = subprocess.run(
            command, env=at.machine("a"), cwd=script.parent, capture_output=True, text=True, check=False
        )
        same(lines(done), script.with_suffix(".out").read_text().splitlines(), script.name)


def golden(at: Site) -> None:
    environment = at.machine("a") | {"SKEP_TEST_METASTORE": at.settings["hive.metastore.uris"]}
    command = ["cargo", "test", "--workspace", "--locked", "--test", "golden", "--", "--ignored"]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def examples(at: Site) -> None:
    manual.run(__file__, at.binary, environment=at.machine("a"), settings=at.settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skep", type=Path, default=ROOT / "target/debug/skep")
    parser.add_argument("--versions", nargs="+", default=["2.3", "3.1", "4"], help="of Hive")
    parser.add_argument("--hdfs", action="store_true", help="keep the warehouse on a real HDFS")
    parser.add_argument("--kerberos", action="store_true", help="the same, and secure both")
    parser.add_argument("--cases", type=Path, nargs="+", default=sorted(ROOT.glob("testdata/cases/[et]*")))
    parser.add_argument("--short", action="store_true", help="one format and few kills")
    parser.add_argument("--only", nargs="+", help="the names of tests")
    options = parser.parse_args()
    tests: dict[str, Callable[[Site], None]] = {
        "servers": guards.servers,
        "examples": examples,
        "turns": lambda at: turns.test(at, options.short),
        "other_tables": guards.other_tables,
        "alters": guards.alters,
        "constraints": guards.constraints,
        "slips": guards.slips,
        "trash": guards.trash,
        "locks": guards.locks,
        "races": crashes.races,
        "kills": lambda at: crashes.kills(at, 10 if options.short else 100),
        "cases": lambda at: cases(at, options.cases),
    }
    if not (options.hdfs or options.kerberos):
        tests["golden"] = golden
    for version in options.versions:
        with site(options.skep.resolve(), version, options.hdfs, options.kerberos) as at:
            for name in options.only or tests:
                started = time.monotonic()
                tests[name](at)
                at.clear()
                print(f"Hive {version}: {name} passed in {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
