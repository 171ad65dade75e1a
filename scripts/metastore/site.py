"""A real metastore on loopback, and skep and Hive as its clients."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

SCRIPTS = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"
START_SECONDS = 300
Done = subprocess.CompletedProcess[str]


@dataclass
class Site:
    binary: Path
    version: str
    folder: Path
    # As a URL.
    warehouse: str
    settings: dict[str, str]
    environment: dict[str, str] = field(default_factory=dict)

    def flags(self, **more: str) -> list[str]:
        settings = self.settings | {name.replace("_", "."): value for name, value in more.items()}
        return [word for name, value in settings.items() for word in ("--hiveconf", f"{name}={value}")]

    def machine(self, name: str) -> dict[str, str]:
        """The environment of a skep that shares no local state with those under another name."""
        return self.environment | {"XDG_DATA_HOME": str(self.folder / "machines" / name)}

    def start(self, script: str, machine: str = "a", **settings: str) -> "subprocess.Popen[str]":
        command = [str(self.binary), "-S", *self.flags(**settings), "-e", script]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, env=self.machine(machine), cwd=self.folder, stdout=pipe, stderr=pipe, text=True
        )

    def attempt(self, script: str, machine: str = "a", **settings: str) -> Done:
        process = self.start(script, machine, **settings)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def skep(self, script: str, machine: str = "a", **settings: str) -> list[str]:
        return lines(self.attempt(script, machine, **settings))

    def refusal(self, script: str, **settings: str) -> str:
        done = self.attempt(script, **settings)
        assert done.returncode != 0, f"skep ran {script}"
        return done.stderr

    def hive_command(self, script: str) -> list[str]:
        return [str(SCRIPTS / "real-hive"), self.version, "cli", "-S", *self.flags(), "-e", script]

    def hive(self, script: str) -> list[str]:
        command = self.hive_command(script)
        return lines(subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False))

    def clear(self) -> None:
        """Drops all that skep can see."""
        drops = [f"drop database `{name}` cascade" for name in self.skep("show databases") if name != "default"]
        for name in self.skep("show tables"):
            drops += [f"drop view if exists `{name}`", f"drop table if exists `{name}` purge"]
        self.skep(";".join(drops))
        left = self.attempt(f"dfs -ls -C {self.warehouse}").stdout.splitlines()
        self.skep(";".join(f"dfs -rm -r -skipTrash '{path}'" for path in left))


def lines(done: Done) -> list[str]:
    assert done.returncode == 0, f"{done.args[-1]}\nfailed with {done.returncode}:\n{done.stderr[-3000:]}"
    return done.stdout.splitlines()


def same(actual: object, expected: object, what: str) -> None:
    assert actual == expected, f"{what}:\n  got      {actual}\n  expected {expected}"


def has(text: str, part: str) -> None:
    assert part in text, f"`{part}` is not in:\n{text}"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(command: Sequence[str], environment: dict[str, str], log: IO[str]) -> Iterator["subprocess.Popen[bytes]"]:
    server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield server
    finally:
        server.terminate()
        server.wait()


@contextmanager
def site(binary: Path, version: str, hdfs: bool = False, kerberos: bool = False) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        log = stack.enter_context((folder / "log").open("w"))
        # Nothing of the user's own cluster reaches the servers or the tests.
        foreign = ("HIVE_", "HADOOP_", "KRB5", "AWS_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        port, warehouse = free_port(), f"file:{folder}/server/warehouse"
        settings, own = {"hive.metastore.uris": f"thrift://localhost:{port}"}, {}
        settings["hive.metastore.dml.events"] = "true"

        def wait(server: "subprocess.Popen[bytes]", is_ready: Callable[[], bool]) -> None:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"A server did not start:\n{(folder / 'log').read_text()[-4000:]}")
                time.sleep(0.2)

        if hdfs or kerberos:
            launcher = [
                str(SCRIPTS / "real-hdfs"),
                str(folder / "hdfs"),
                str(free_ports(4)),
                *["--kerberos"] * kerberos,
            ]
            wait(
                stack.enter_context(running(launcher, environment, log)),
                lambda: "ready\n" in (folder / "log").read_text(),
            )
            sourced = subprocess.check_output(
                ["bash", "-c", 'source "$0"; env -0', folder / "hdfs/env"], env=environment
            )
            environment = dict(line.split("=", 1) for line in sourced.decode().split("\0") if line)
            warehouse = "hdfs://test/warehouse"
        if kerberos:
            principal = "hive/_HOST@TEST"
            settings |= {"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": principal}
            own = settings | {
                "hive.metastore.kerberos.principal": "hive/localhost@TEST",
                "hive.metastore.kerberos.keytab.file": str(folder / "hdfs/keytab"),
            }
            del own["hive.metastore.uris"]
        own["hive.metastore.warehouse.dir"] = warehouse
        launcher = [str(SCRIPTS / "real-hive"), version, "metastore", str(port), *map("=".join, own.items())]
        server = stack.enter_context(running(launcher, environment | {"REAL_HIVE_STATE": str(folder / "server")}, log))
        wait(server, lambda: is_listening(port))
        yield Site(binary, version, folder, warehouse, settings, environment)


def free_ports(count: int) -> int:
    """The first of so many in a row."""
    while any(map(is_listening, range(first := free_port(), first + count))):
        pass
    return first
