#!/usr/bin/env python3
"""Installs skep as the README says, with cargo and as a wheel, and uses each install in an empty folder.

There it runs the README's other examples, the demo among them, with neither the repository nor Rust in reach. It also
builds the crate of docs/jobs.md. Everything is installed in a temporary folder.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

import manual
from isolation import ignore_hive_site
from manual import ROOT

README = [ROOT / "README.md"]
GUIDE = [ROOT / "docs/jobs.md"]
DEV_PROFILE = {" --release": "", "cargo install": "cargo install --debug"}


def copy_repository(clone: Path) -> None:
    """With the changes that are not committed yet."""
    shutil.copytree(ROOT, clone, symlinks=True, ignore=shutil.ignore_patterns(".git", "target", "dist", ".*_cache"))
    author = ["-c", "user.name=check", "-c", "user.email=check@example.invalid", "-c", "commit.gpgsign=false"]
    for command in [["init", "--quiet"], ["add", "--all"], [*author, "commit", "--quiet", "--message=Copy"]]:
        subprocess.run(["git", *command], cwd=clone, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dev", action="store_true", help="build without optimisation, which is far quicker")
    parser.add_argument("--only", choices=["installs", "crate"])
    parser.add_argument("--target", type=Path, default=ROOT / "target", help="where all the builds go")
    args = parser.parse_args()
    replacements = DEV_PROFILE if args.dev else {}

    ignore_hive_site()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clone, by_cargo, by_pip = folder / "skep", folder / "cargo", folder / "venv"
        copy_repository(clone)
        environment = {
            **os.environ,
            "PATH": f"{by_pip / 'bin'}:{os.environ['PATH']}",
            "CARGO_INSTALL_ROOT": str(by_cargo),
            # As in the workspace, so that the new crate shares its dependencies' builds.
            "CARGO_PROFILE_DEV_DEBUG": "false",
            "CARGO_TARGET_DIR": str(args.target.resolve()),
        }
        if args.only != "installs":
            with_books = replacements | {"books": "../skep/testdata/manual/jobs/books"}
            manual.run(__file__, None, pages=GUIDE, folder=folder, environment=environment, replacements=with_books)
            assert "be\t2\n" in (folder / "words/counts/part-r-00000").read_text()
        if args.only != "crate":
            venv.create(by_pip, with_pip=True)
            manual.run(__file__, None, pages=README, folder=clone, environment=environment, replacements=replacements)
            shutil.rmtree(clone)
            for installed in [by_cargo / "bin/skep", by_pip / "bin/skep"]:
                print(installed.relative_to(folder), end=": ")
                manual.run(None, installed, pages=README, environment={"PATH": os.defpath})


if __name__ == "__main__":
    main()
