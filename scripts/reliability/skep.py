"""The binary under test, on a warehouse in a folder of its own, which scripts call `${top}`."""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

from isolation import ignore_hive_site

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Skep:
    binary: Path
    folder: Path

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def command(self, *flags: str) -> list[str]:
        ignore_hive_site()
        places = ["-D", f"hive.metastore.warehouse.dir={self.warehouse}", "-D", f"hive.exec.scratchdir={self.scratch}"]
        return [str(self.binary), "-S", "-i", "/dev/null", *places, "-d", f"top={self.folder}", *flags]

    def run(self, script: str) -> str:
        """What a script prints. It must succeed."""
        done = subprocess.run(self.command("-f", "/dev/stdin"), input=script, capture_output=True, encoding="utf-8")
        if done.returncode != 0:
            raise RuntimeError(f"skep ended with status {done.returncode}:\n{done.stderr}")
        return done.stdout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skep", type=Path, help="the binary to test (default: build a release)")
    parser.add_argument("--seed", type=int, default=1)
