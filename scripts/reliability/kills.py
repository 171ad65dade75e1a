"""Kills skep in the middle of a statement, and checks that the next run sees the old state or the new one."""

import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from .skep import Skep

ROWS = 6000
# Many partitions make a commit long enough to be hit.
DAYS = 20
LOADED_FILES = 8
SIGNALS = [*[signal.SIGKILL] * 4, signal.SIGINT, signal.SIGTERM]

# So little memory that there are spill files to leave behind.
SETTINGS = "set hive.exec.dynamic.partition.mode=nonstrict; set skep.memory=16k;\n"
TABLES = f"""
    create table plain (n int);
    load data local inpath '${{top}}/in' into table plain;
    create table days (n int) partitioned by (day int);
    insert into days partition (day) select n, n % {DAYS} from plain;
    create table buckets (n int) clustered by (n) into 8 buckets;
    insert into buckets select n from plain where n < 100;"""
STATEMENTS = [
    "insert into plain select n from days group by n",
    "insert overwrite table days partition (day) select n + 1, day + 5 from days distribute by rand()",
    "from plain insert overwrite table days partition (day) select -n, n % 25 insert into buckets select n",
    "load data inpath '${top}/in' overwrite into table days partition (day=1)",
    "load data local inpath '${top}/in' into table buckets",
    "create table made as select day, n from days order by n",
    "alter table days rename to renamed",
    "alter table days add columns (more int) cascade",
    "alter table days drop partition (day > 2)",
    "drop table days",
]


@dataclass(frozen=True)
class State:
    # What statements show of each table.
    tables: str
    # What other tools see. It includes staging folders, ledgers and spills, of which there must be none.
    files: dict[str, int]


def files_of(skep: Skep) -> dict[str, int]:
    """Files with their sizes, and the folders that are only there during a statement."""
    found = {}
    for path in skep.folder.rglob("*"):
        name = str(path.relative_to(skep.folder))
        if ".skep-staging" in name or name.startswith(("scratch/", "warehouse/.skep/ledgers/")):
            found[name] = 0
        elif path.is_file() and not name.startswith("warehouse/.skep/"):
            found[name] = path.stat().st_size
    return found


def state_of(skep: Skep) -> State:
    script = ""
    for table in skep.run("show tables").split():
        script += f"select '{table}', count(*), sum(hash(t.*)) from {table} t; describe {table};"
        script += f"show partitions {table};" if table in ("days", "renamed") else ""
    return State(skep.run(script), files_of(skep))


def start(skep: Skep, statement: str) -> subprocess.Popen[str]:
    """A process that is past its start-up, and has just been given the statement."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(skep.command(), stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    assert process.stdin and process.stdout
    print(f"{SETTINGS}select 'ready';", file=process.stdin, flush=True)
    process.stdout.readline()
    print(f"{statement}; select 'finished';", file=process.stdin, flush=True)
    return process


class Victim:
    """One statement, with the states before and after it."""

    def __init__(self, template: Skep, statement: str) -> None:
        self.template, self.statement = template, statement
        self.old = state_of(self.fresh())
        process, started = start(skep := self.fresh(), statement), time.perf_counter()
        printed, errors = process.communicate()
        self.delays = dict.fromkeys(SIGNALS, (time.perf_counter() - started) / 2)
        self.new = state_of(skep)
        if "finished" not in printed or self.new == self.old:
            raise RuntimeError(f"{statement} changes nothing:\n{errors}")

    def fresh(self) -> Skep:
        skep = replace(self.template, folder=self.template.folder.with_name("copy"))
        shutil.rmtree(skep.folder, ignore_errors=True)
        shutil.copytree(self.template.folder, skep.folder)
        return skep

    def kill(self, how: signal.Signals, rng: random.Random) -> str | None:
        """What came of it, or nothing if the statement had already finished."""
        process = start(skep := self.fresh(), self.statement)
        is_early = rng.random() < 0.3
        time.sleep(self.delays[how] * (rng.uniform(0, 0.5) if is_early else rng.uniform(0.5, 1.5)))
        process.send_signal(how)
        printed, errors = process.communicate()
        left, state = files_of(skep), state_of(skep)

        if state not in (self.old, self.new) or ("finished" in printed and state != self.new):
            nearest = self.old if state.tables == self.old.tables else self.new
            odd_files = sorted(state.files.items() ^ nearest.files.items())
            raise RuntimeError(f"{how.name} during {self.statement} left\n{state.tables}{odd_files}\n{errors}")
        # The delay homes in on the commit, which is the moment that matters.
        self.delays[how] *= 0.8 if state == self.new else 1 if is_early else 1.25
        outcome = f"{how.name}, {'old' if state == self.old else 'new'} state"
        return None if "finished" in printed else outcome + (", after recovery" if left != state.files else "")


def make_template(binary: Path, folder: Path) -> Skep:
    template = Skep(binary, folder / "template")
    (template.folder / "in").mkdir(parents=True)
    for part in range(LOADED_FILES):
        (template.folder / f"in/{part}.txt").write_text("".join(f"{n}\n" for n in range(part, ROWS, LOADED_FILES)))
    template.run(SETTINGS + TABLES)
    return template


def run(binary: Path, folder: Path, kills: int, rng: random.Random) -> Counter[str]:
    template = make_template(binary, folder)
    victims, outcomes = [Victim(template, statement) for statement in STATEMENTS], Counter[str]()
    while outcomes.total() < kills:
        how = rng.choice(SIGNALS)
        if outcome := victims[outcomes.total() % len(victims)].kill(how, rng):
            outcomes[outcome] += 1
    return outcomes
