"""A peer in a process of its own, so that a query which takes too long or all the memory can be stopped."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from .peers import Peer
from .suite import Query, Table

MOST_MEMORY_PERCENT = 90
"""Of the machine's. Past it, the kernel would soon pick a process to kill."""


def serve(kind: Callable[[list[Table]], Peer], tables: list[Table], pipe: Connection) -> None:
    peer = kind(tables)
    pipe.send("ready")
    with suppress(EOFError):
        while True:
            query, out = pipe.recv()
            try:
                pipe.send(peer.timed(query, out))
            except Exception as error:
                pipe.send(RuntimeError(str(error)))


class Isolated(Peer):
    """The process lasts from query to query and holds the clock, so the peer is timed as it would be in this one."""

    def __init__(self, kind: Callable[[list[Table]], Peer], tables: list[Table], time_limit: float) -> None:
        self.kind, self.tables, self.time_limit = kind, tables, time_limit
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(self.kind, self.tables, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def run(self, query: Query, out: Path) -> None:
        self.timed(query, out)

    def timed(self, query: Query, out: Path) -> float:
        self.pipe.send((query, out))
        try:
            reply = self.wait()
        except (TimeoutError, MemoryError, EOFError):
            self.process.kill()
            self.process.join()
            self.start()
            raise
        if isinstance(reply, Exception):
            raise reply
        return reply

    def wait(self) -> float | Exception:
        deadline = time.monotonic() + self.time_limit
        while not self.pipe.poll(0.1):
            if time.monotonic() > deadline:
                raise TimeoutError
            if psutil.virtual_memory().percent > MOST_MEMORY_PERCENT:
                raise MemoryError("it fills the machine's memory")
        return self.pipe.recv()
