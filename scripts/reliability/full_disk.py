"""Runs each statement on a disk that is really full, with ever more room, until it fits. This reaches SQLite too."""

import os
import shutil
from collections import Counter
from pathlib import Path

from .kills import STATEMENTS, Victim, make_template, start, state_of

PAGE = 4096
# So that nobody fills a real disk by mistake.
LARGEST_DISK = 64 << 20


def fail_until_it_fits(victim: Victim, ballast: Path) -> Counter[str]:
    outcomes, pages = Counter[str](), 0
    while True:
        skep = victim.fresh()
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast).free - pages * PAGE)
        printed, errors = start(skep, victim.statement).communicate()
        ballast.unlink()
        is_committed = "finished" in printed or "is committed" in errors
        if state_of(skep) != (victim.new if is_committed else victim.old) or "bug in skep" in errors:
            raise RuntimeError(f"{victim.statement} went wrong with {pages} free pages:\n{errors}")
        if "finished" in printed:
            return outcomes
        outcomes[f"full disk, {'new' if is_committed else 'old'} state"] += 1
        pages += 1 + pages // 32


def run(binary: Path, folder: Path) -> Counter[str]:
    if shutil.disk_usage(folder).total > LARGEST_DISK:
        raise RuntimeError(f"{folder} is on a disk of more than {LARGEST_DISK >> 20} MB")
    template = make_template(binary, folder)
    return sum((fail_until_it_fits(Victim(template, each), folder / "ballast") for each in STATEMENTS), Counter())
