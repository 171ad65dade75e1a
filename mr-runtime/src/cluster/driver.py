"""The Spark application behind `skep.engine=spark`. `spark.rs` starts it and describes the protocol.

It runs each phase as one Spark job, and each task as one `skep task` process. It never sees a row.
"""

from __future__ import annotations

import fcntl
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pyspark import AccumulatorParam, SparkConf, SparkContext, SparkFiles, TaskContext

FAILED = 2**64 - 1
POLL_SECONDS = 0.02
QUOTED_BYTES = 4000
PHASES_AT_ONCE = 64


class Appending(AccumulatorParam):
    """Spark adds to an accumulator once for each task, as it accepts an attempt, so results come while the job runs."""

    def zero(self, value: deque[bytes]) -> deque[bytes]:
        return deque()

    def addInPlace(self, value1: deque[bytes], value2: deque[bytes]) -> deque[bytes]:
        value1.extend(value2)
        return value1


def number(value: int) -> bytes:
    return value.to_bytes(8, "little")


def frame(contents: bytes) -> bytes:
    return number(len(contents)) + contents


def read_exactly(stream: BinaryIO, length: int) -> bytes:
    contents = stream.read(length)
    if len(contents) < length:
        raise EOFError
    return contents


def read_number(stream: BinaryIO) -> int:
    return int.from_bytes(read_exactly(stream, 8), "little")


def read_frame(stream: BinaryIO) -> bytes:
    return read_exactly(stream, read_number(stream))


def run_task(briefing: bytes, work: bytes) -> bytes:
    """Runs on a worker. An exception makes Spark try the task again."""
    context = TaskContext.get()
    assert context is not None
    disks = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
    with tempfile.TemporaryDirectory(
        prefix="skep-task-", dir=disks[context.partitionId() % len(disks)] or None
    ) as name:
        folder = Path(name).absolute()
        command = [os.path.abspath(SparkFiles.get("skep")), "task", str(context.attemptNumber() + 1), str(folder)]
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        assert process.stdin is not None
        # The pipe stays open while the task runs: if Spark kills this process, the task sees it close and stops.
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(frame(briefing) + frame(work))
            process.stdin.flush()
            process.wait()
        status = process.wait()
        said = (folder / "log").read_bytes()
        sys.stderr.write(said.decode(errors="replace"))
        if status != 0:
            quoted = said[-QUOTED_BYTES:].decode(errors="replace").strip()
            raise RuntimeError(f"<skep>task {context.partitionId()} ended with status {status}: {quoted}</skep>")
        return (folder / "result").read_bytes()


def explain(error: BaseException) -> str:
    """The task's own words if there are any, and otherwise Spark's without the stack traces."""
    text = str(error)
    if own := re.search(r"^RuntimeError: <skep>(.*?)</skep>", text, re.DOTALL | re.MULTILINE):
        return own[1]
    return "\n".join(line for line in text.split("Driver stacktrace")[0].splitlines() if line[:1].strip())


def serve_phase(spark: SparkContext, jobs: ThreadPoolExecutor, link: socket.socket) -> None:
    with suppress(EOFError, OSError), link, link.makefile("rb") as stream:
        link.sendall(number(spark.defaultParallelism))
        name, briefing = read_frame(stream).decode(), read_frame(stream)
        tasks = [(task, read_frame(stream)) for task in range(read_number(stream))]
        arrived: deque[bytes] = deque()
        results, group = spark.accumulator(arrived, Appending()), uuid.uuid4().hex

        def attempt(task: tuple[int, bytes]) -> None:
            results.add(deque([number(task[0]) + frame(run_task(briefing, task[1]))]))

        def submit() -> None:
            spark.setJobGroup(group, name, interruptOnCancel=True)
            spark.parallelize(tasks, len(tasks)).foreach(attempt)

        job = jobs.submit(submit)
        try:
            # skep sends nothing more, so a link that is readable has been closed.
            while not select.select([link], [], [], 0)[0]:
                is_over = bool(wait([job], POLL_SECONDS).done)
                while arrived:
                    link.sendall(arrived.popleft())
                if is_over:
                    if error := job.exception():
                        link.sendall(number(FAILED) + frame(explain(error).encode(errors="replace")))
                    break
        finally:
            # Again and again, as the job may not have reached Spark yet.
            while not job.done():
                spark.cancelJobGroup(group)
                wait([job], 10 * POLL_SECONDS)


def leave_with_skep(folder: Path) -> None:
    try:
        with (folder / "alive").open() as alive:
            fcntl.flock(alive, fcntl.LOCK_SH)
    finally:
        # Spark's JVM stops the application when its Python process ends.
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def main(folder: Path) -> None:
    threading.Thread(target=leave_with_skep, args=[folder], daemon=True).start()
    secrets = iter((folder / "secrets").read_bytes().decode().split("\0")[:-1])
    (folder / "secrets").unlink()
    conf = SparkConf().setAll([(name, next(secrets)) for name in secrets])
    conf.setIfMissing("spark.ui.showConsoleProgress", "false")
    # skep would hold all the results whatever their size.
    conf.setIfMissing("spark.driver.maxResultSize", "0")
    spark = SparkContext(conf=conf)
    spark.addFile((folder / "skep").as_uri())

    jobs = ThreadPoolExecutor(PHASES_AT_ONCE)
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.bind(str(folder / "socket"))
        except OSError:
            # The path is too long for a socket.
            server.bind(f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}/socket")
        server.listen()
        # A cluster that has dropped the application ends it, and skep then starts another.
        while not spark._jsc.sc().isStopped():
            if select.select([server], [], [], 1)[0]:
                threading.Thread(target=serve_phase, args=[spark, jobs, server.accept()[0]], daemon=True).start()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
