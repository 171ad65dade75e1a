#!/usr/bin/env python3
"""Runs the fenced blocks of the manual, and compares what they print with what the page shows.

A page's blocks run in order, in a new home folder that starts with the files in testdata/manual/PAGE. A block's
first line says how it is checked, and a block that nothing checks is an error:

    sql, sh             is run by `skep -S -e` or by bash, and must succeed
    sql fails           must fail
    text                is all that the block before it printed; `…` stands for any text
    text excerpt        has parts of that, in order
    text figure         is no example, but a diagram or a grammar
    LANGUAGE file=NAME  is saved as NAME, for a later block to use
    LANGUAGE from=PATH  quotes that file of the repository
    rust                is a doctest, so src/lib.rs includes its page
    … by=PATH           needs what that script sets up, so the script runs it, through `run` below
    sh by=.ci/run       holds steps of that script
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MARKS = {"fails", "excerpt", "figure", "file", "from", "by"}
FENCED = re.compile(r"^( *)(```+|~~~+)([^\n]*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
# Only a slow machine prints these.
PROGRESS = re.compile(r"^Job .* rows/s.*\n", re.MULTILINE)
# A block starts with the variables and the working folder that the last one ended with.
SHELL = """set -eo pipefail
source "$0"
trap '{ export -p; printf "cd %q" "$PWD"; } >"$0"' EXIT
"""


@dataclass
class Block:
    place: str
    language: str
    marks: dict[str, str]
    body: str
    shown: "Block | None" = None

    def require(self, is_true: object, complaint: str) -> None:
        if not is_true:
            sys.exit(f"{self.place}: {complaint}\nscripts/manual.py says how examples are marked.")


def examples_of(page: Path) -> list[Block]:
    """The blocks to run, each with its output. The others are checked here."""
    text, name = page.read_text(), os.path.relpath(page, ROOT)
    examples: list[Block] = []
    for found in FENCED.finditer(text):
        language, *words = found[3].split() or [""]
        marks = {mark: value for mark, _, value in (word.partition("=") for word in words)}
        line = text.count("\n", 0, found.start()) + 1
        block = Block(f"{name}:{line}", language, marks, found[4])
        block.require(marks.keys() <= MARKS, f"one of {words} is not a mark")
        if "from" in marks:
            block.require(quotes(ROOT / marks["from"], block.body), f"{marks['from']} does not say this")
        elif marks.get("by") == ".ci/run":
            for step in block.body.splitlines():
                block.require(quotes(ROOT / ".ci/run", step.partition("#")[0]), f".ci/run does not run `{step}`")
        elif "file" in marks or language in ("sql", "sh"):
            if by := marks.get("by"):
                block.require(quotes(ROOT / by, "manual.run(__file__,"), f"{by} runs no examples")
            examples.append(block)
        elif language == "rust":
            block.require(quotes(ROOT / "src/lib.rs", f'include_str!("../{name}")'), "the page has no doctests")
        elif "figure" not in marks:
            block.require(language == "text" and examples and not examples[-1].shown, "nothing runs this block")
            examples[-1].shown = block
    for at, block in enumerate(examples):
        # Cargo finds a crate's source without being told.
        if (file := block.marks.get("file")) and file != "src/main.rs":
            block.require(any(Path(file).name in later.body for later in examples[at + 1 :]), f"nothing uses {file}")
    return examples


def quotes(file: Path, text: str) -> bool:
    return file.is_file() and " ".join(text.split()) in " ".join(file.read_text().split())


def agrees(shown: Block, printed: str) -> bool:
    if "excerpt" in shown.marks:
        parts = ["", *(part.strip() for part in re.split("[…\n]", shown.body)), ""]
    else:
        parts = shown.body.split("…")
    # The earliest match of each part leaves the most for the rest. Trying later ones would take forever on a mismatch.
    first, *others = map(re.escape, parts)
    pattern = first + "".join(f"(?>.*?{part})" for part in others[:-1]) + "".join(f".*{last}" for last in others[-1:])
    return bool(re.fullmatch(pattern, printed, re.DOTALL))


def check(block: Block, body: str, state: Path, folder: Path, environment: dict[str, str]) -> None:
    if file := block.marks.get("file"):
        command = f'mkdir -p "$(dirname {file})" && printf %s "$1" >{file}'
    else:
        command = 'skep -S -e "$1"' if block.language == "sql" else 'eval "$1"'
    ran = subprocess.run(
        ["bash", "-c", SHELL + command, state, body],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    printed = PROGRESS.sub("", ran.stdout.decode(errors="replace"))
    block.require(bool(ran.returncode) == ("fails" in block.marks), f"the status is {ran.returncode}:\n{printed}")
    if block.shown:
        block.shown.require(agrees(block.shown, printed), f"the example prints something else:\n{printed}")


def run(
    script: str | None,
    skep: Path | None,
    *,
    pages: Iterable[Path] = PAGES,
    folder: Path | None = None,
    environment: Mapping[str, str] = os.environ,
    settings: Mapping[str, str] | None = None,
    replacements: Mapping[str, str] | None = None,
) -> None:
    """Runs the blocks that are marked as `script`'s, or without one those that need nothing but `skep`.

    They start in `folder`, or else in the home folder. `replacements` has patterns for what a reader would change too,
    such as the name of a bucket.
    """
    by = script and str(Path(script).resolve().relative_to(ROOT))
    count = 0
    for page in pages:
        examples = [block for block in examples_of(page) if block.marks.get("by") == by]
        with tempfile.TemporaryDirectory() as name:
            home, programs, state = Path(name, "home"), Path(name, "bin"), Path(name, "state")
            home.mkdir()
            programs.mkdir()
            state.touch()
            if (fixtures := ROOT / "testdata/manual" / page.stem).exists():
                shutil.copytree(fixtures, home, dirs_exist_ok=True)
            with (home / ".hiverc").open("a") as hiverc:
                hiverc.writelines(f"set {key}={value};\n" for key, value in (settings or {}).items())
            if skep:
                (programs / "skep").symlink_to(skep.resolve())
            foreign = ("AWS_", "AZURE_", "HADOOP_", "HIVE_", "SKEP_LOG")
            own = {key: value for key, value in environment.items() if not key.startswith(foreign)}
            own |= {"PATH": f"{programs}:{own['PATH']}", "XDG_DATA_HOME": str(home / ".local/share")}
            # Cargo and pip keep their caches and settings in the real home.
            if not folder:
                own["HOME"] = str(home)
            for block in examples:
                body = block.body
                for pattern, replacement in (replacements or {}).items():
                    body = re.sub(pattern, replacement, body)
                check(block, body, state, folder or home, own)
        count += len(examples)
    if not count:
        sys.exit("There are no examples to run.")
    print(f"ok, {count} examples of the manual", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=lambda page: Path(page).resolve(), default=PAGES)
    parser.add_argument("--skep", type=Path, default=ROOT / "target/debug/skep")
    args = parser.parse_args()
    run(None, args.skep, pages=args.pages)


if __name__ == "__main__":
    main()
