"""What every timing script needs first: the peers' Python environment and a release build. Standard library only."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

from isolation import ignore_hive_site

ROOT = Path(__file__).resolve().parents[2]
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
SETTINGS = {
    "tuned": ["-i", str(ROOT / "jobs/conf/tuned.hql")],
    "default": [],
}
"""skep's flags for each of its columns."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=10_000_000, help="rows in the click log")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), default=ROOT / "target/benchmark")
    parser.add_argument("--skep", type=Path, help="the binary to time (default: build it)")


def enter_environment(work: Path) -> None:
    """Starts this script again in a virtual environment that has the peers, unless it is already there."""
    ignore_hive_site()
    environment = work / "venv"
    if Path(sys.prefix).resolve() == environment.resolve():
        return
    python, installed = environment / "bin/python", environment / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
        installed.write_text(REQUIREMENTS.read_text())
    os.execv(python, [str(python), *sys.argv])


def skep_binary(given: Path | None) -> Path:
    if given:
        return given.resolve()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    return ROOT / "target/release/skep"
