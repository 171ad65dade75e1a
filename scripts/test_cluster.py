#!/usr/bin/env python3
"""Starts a Spark cluster on loopback, and checks that queries and a streaming job give the local results on it.

They run with the shuffle in a folder and on S3, each time with a worker killed in mid-job, and once with speculation.
"""

import argparse
import filecmp
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import manual
from cluster.standalone import QUICK_START, ROOT, WORKERS, Standalone, install, set_statements, standalone
from test_s3 import client_settings, s3_server

FILES = ROOT / "scripts/cluster"
VICTIM = "worker-0"
PATIENCE_SECONDS = 900
EAGER = {"spark.speculation": "true", "spark.speculation.quantile": "0.1"}
EQUAL_COUNTERS = ["MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_RECORDS", "REDUCE_OUTPUT_RECORDS"]


def check(is_true: object, complaint: str) -> None:
    if not is_true:
        sys.exit(f"FAILED: {complaint}")


def wait_until(is_ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_ready():
        check(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.02)


@dataclass
class Run:
    """One process of skep, with a folder of its own."""

    folder: Path
    process: "subprocess.Popen[bytes]"

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    def wait_for(self, is_ready: Callable[[], object], what: str) -> None:
        wait_until(lambda: is_ready() or self.process.poll() is not None, what)
        check(self.process.poll() is None, f"skep ended before {what}:\n{self.text('stderr')}")

    def counters(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        json.loads(self.text("report.json"), object_hook=lambda found: totals.update(found.get("counters")) or found)
        return totals


@dataclass
class Work:
    name: str
    directory: Path
    # Gives skep's arguments, for a run's folder.
    arguments: Callable[[Path], list[str]]
    passes_gate: bool = True
    errors: int = 0
    # In place of skep.
    binary: Path | None = None


def cases(folder: Path) -> Work:
    """All the scripts of a folder in one session, so that Spark starts once."""

    def arguments(run: Path) -> list[str]:
        start = f"reset;\nsource {run}/settings.hql;\n"
        scripts = sorted(folder.glob("*.hql"))
        check(scripts, f"{folder} has no scripts")
        each = (f"{start}create database d{n};\nuse d{n};\nsource {path.name};\n" for n, path in enumerate(scripts))
        return ["-e", "".join(each)]

    return Work(folder.name, folder, arguments, passes_gate=False)


def streaming(words: Path) -> Work:
    words.write_text("".join(f"word{line * line % 1009} word{line % 13}\n" for line in range(50_000)))
    job = ["-D", "mapred.max.split.size=300000", "job", "streaming", "-input", str(words), "-numReduceTasks", "2"]
    job += ["-mapper", "tr ' ' '\\n'", "-reducer", "gate.sh", "-file", "gate.sh"]
    return Work("streaming", FILES, lambda run: [*job, "-output", str(run / "output")])


def own_job(binary: Path, words: Path) -> Work:
    job = ["-D", "mapred.max.split.size=100000", "-D", "mapreduce.job.reduces=2", "job", "count", str(words)]
    return Work("a user's binary", FILES, lambda run: [*job, str(run / "output")], passes_gate=False, binary=binary)


class Bench:
    def __init__(self, skep: Path, cluster: Standalone) -> None:
        self.skep, self.cluster = skep, cluster
        self.runs: list[Run] = []

    def start(self, work: Work, settings: dict[str, str]) -> Run:
        folder = Path(tempfile.mkdtemp(dir=self.cluster.folder))
        (folder / "gate").mkdir()
        own = {"test.gate": f"{folder}/gate", "hive.exec.scratchdir": f"{folder}/scratch"}
        (folder / "settings.hql").write_text(set_statements(own | settings))
        command = [str(work.binary or self.skep), "-S", "-i", f"{folder}/settings.hql"]
        command += ["--report", f"{folder}/report.json"]
        command += ["--hiveconf", f"hive.metastore.warehouse.dir={folder}/warehouse", *work.arguments(folder)]
        with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
            process = subprocess.Popen(
                command, cwd=work.directory, env=self.cluster.environment, stdout=out, stderr=err
            )
        self.runs.append(Run(folder, process))
        return self.runs[-1]

    def on_spark(self, work: Work, settings: dict[str, str]) -> Run:
        if VICTIM not in self.cluster.processes:
            self.cluster.start_worker(VICTIM)
        return self.start(work, {"skep.engine": "spark"} | self.cluster.settings | settings)

    def compare(self, work: Work, how: str, settings: dict[str, str], kills: bool) -> None:
        started = time.monotonic()
        local = self.start(work, {"skep.threads": str(WORKERS)})
        local.process.wait(PATIENCE_SECONDS)
        errors = local.text("stderr").count("FAILED")
        check(errors == work.errors and local.counters()["MAP_INPUT_RECORDS"], f"locally:\n{local.text('stderr')}")

        remote = self.on_spark(work, settings)
        if kills:
            at_gate = (remote.folder / "gate" / VICTIM).exists
            remote.wait_for(at_gate if work.passes_gate else lambda: self.cluster.is_busy(VICTIM), "a task to kill")
            self.cluster.kill(VICTIM)
        (remote.folder / "gate/open").touch()
        remote.process.wait(PATIENCE_SECONDS)

        check(remote.text("stderr") == local.text("stderr"), f"{remote.text('stderr')}\nis not\n{local.text('stderr')}")
        check(remote.process.returncode == local.process.returncode, "the exit statuses differ")
        check(remote.text("stdout") == local.text("stdout"), "the rows differ")
        if (local.folder / "output").exists():
            names = sorted(os.listdir(local.folder / "output"))
            same, _, _ = filecmp.cmpfiles(local.folder / "output", remote.folder / "output", names, shallow=False)
            check(same == sorted(os.listdir(remote.folder / "output")) == names, "the files differ")
        ours, theirs = local.counters(), remote.counters()
        check(all(ours[name] == theirs[name] for name in EQUAL_COUNTERS), f"{theirs} is not {ours}")
        check(not (kills and work.passes_gate) or theirs["NUM_FAILED_REDUCES"], "no task was run again")
        check(not list(remote.folder.glob("scratch/*")), "scratch files stay behind")
        print(f"ok [{time.monotonic() - started:.0f} s] {work.name}, {how}", flush=True)

    def interrupt(self, work: Work) -> None:
        run = self.on_spark(work, {})
        marker = run.folder / "gate" / VICTIM
        run.wait_for(lambda: marker.exists() and marker.read_text(), "a task to interrupt")
        run.process.send_signal(signal.SIGINT)
        check(run.process.wait(PATIENCE_SECONDS) == 130, f"after Ctrl-C:\n{run.text('stderr')}")
        check(not (run.folder / "output").exists() and not list(run.folder.glob("scratch/*")), "files stay behind")
        wait_until(lambda: not Path("/proc", marker.read_text().strip(), "cwd").exists(), "the script to stop")
        print(f"ok {work.name}, interrupted", flush=True)


def s3_settings(server: dict[str, str]) -> dict[str, str]:
    return {"hive.exec.scratchdir": f"s3a://{server['SKEP_TEST_S3_BUCKET']}/scratch"} | client_settings(server)


def run_examples(skep: Path, cluster: Standalone) -> None:
    environment = cluster.environment | {"PATH": f"{install() / 'bin'}:{os.environ['PATH']}"}
    ours = {"spark://master:7077": cluster.settings["spark.master"], "/mnt/shared": str(cluster.folder)}
    manual.run(__file__, skep, environment=environment, settings=cluster.settings, replacements=ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="folders of further .hql scripts")
    parser.add_argument("--skep", type=Path, default=ROOT / "target/debug/skep")
    parser.add_argument(
        "--example", type=Path, default=ROOT / "target/debug/examples/word_count", help="examples/word_count.rs, built"
    )
    parser.add_argument("--short", action="store_true", help="run only with a folder and a killed worker")
    options = parser.parse_args()
    check(options.short or options.example.exists(), "run `cargo build --bins --examples` first")
    with tempfile.TemporaryDirectory() as name, standalone(Path(name), java_options=QUICK_START) as cluster:
        bench, job = Bench(options.skep.resolve(), cluster), streaming(Path(name) / "words")
        works = [Work("queries", FILES, lambda _: ["-f", "queries.hql"], errors=2), job]
        works += [cases(folder.resolve()) for folder in options.cases]
        try:
            run_examples(bench.skep, cluster)
            for work in works:
                bench.compare(work, "shuffle in a folder, a worker killed", {}, kills=True)
            if options.short:
                return
            own = own_job(options.example.resolve(), Path(name) / "words")
            bench.compare(own, "shuffle in a folder", {}, kills=False)
            with s3_server() as server:
                for work in works:
                    bench.compare(work, "shuffle on S3, a worker killed", s3_settings(server), kills=True)
                bench.compare(works[0], "shuffle on S3, speculation on", s3_settings(server) | EAGER, kills=False)
            bench.interrupt(job)
        finally:
            for run in bench.runs:
                run.process.kill()


if __name__ == "__main__":
    main()
