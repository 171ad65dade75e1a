"""A real standalone master and two workers. They listen on loopback alone, and ask for a secret."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from test_s3 import HOST, ROOT, free_ports, wait_for

PYSPARK = "pyspark==3.5.10"
WORKERS = 2

# These halve the time that a JVM takes to start, and slow down what it runs.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def install() -> Path:
    """The folder of a virtual environment that has Spark."""
    venv = ROOT / "target/spark"
    if not (venv / "bin/spark-submit").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", PYSPARK], check=True)
    return venv


class Standalone:
    def __init__(self, folder: Path, cores: int, memory: str, java_options: str) -> None:
        venv = install()
        self.folder, self.cores, self.memory = folder, cores, memory
        self.home = next(venv.glob("lib/*/site-packages/pyspark"))
        self.port = free_ports(["master"])["master"]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        foreign = ("AWS_", "HIVE_", "SPARK_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.environment = inherited | {
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "SPARK_DAEMON_JAVA_OPTS": QUICK_START,
            "PYSPARK_PYTHON": str(venv / "bin/python"),
            "NO_PROXY": HOST,
            "no_proxy": HOST,
        }
        self.settings = {
            "spark.master": f"spark://{HOST}:{self.port}",
            "spark.authenticate": "true",
            "spark.authenticate.secret": secrets.token_hex(16),
            "spark.driver.host": HOST,
            "spark.ui.enabled": "false",
            "spark.executor.memory": memory,
            "spark.cores.max": str(WORKERS * cores),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.driver.extraJavaOptions": java_options,
            "spark.executor.extraJavaOptions": java_options,
        }
        self.properties = folder / "spark.properties"
        self.properties.write_text("".join(f"{name} {value}\n" for name, value in self.settings.items()))

    def start_master(self) -> None:
        self.start("master", "master.Master", self.port, [])
        wait_for(self.processes["master"], self.port, self.folder / "master.log")

    def start_worker(self, name: str) -> None:
        options = ["--cores", str(self.cores), "--memory", self.memory, "--work-dir", str(self.folder / name)]
        self.start(name, "worker.Worker", 0, [*options, self.settings["spark.master"]])

    def start(self, name: str, kind: str, port: int, options: list[str]) -> None:
        command = [str(self.home / "bin/spark-class"), f"org.apache.spark.deploy.{kind}", "--host", HOST]
        command += ["--port", str(port), "--webui-port", "0", "--properties-file", str(self.properties), *options]
        own = {"SPARK_LOCAL_DIRS": str(self.folder / name), "SKEP_TEST_WORKER": name}
        with (self.folder / f"{name}.log").open("w") as out:
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, env=self.environment | own, stdout=out, stderr=out, process_group=0
            )

    def is_busy(self, worker: str) -> bool:
        with suppress(FileNotFoundError):
            return any((self.folder / worker).glob("spark-*/executor-*/blockmgr-*/skep-task-*"))
        return False

    def kill(self, name: str) -> None:
        """Without warning, and together with its executors."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def standalone(folder: Path, cores: int = 1, memory: str = "512m", java_options: str = "") -> Iterator[Standalone]:
    """`cores` and `memory` are each worker's."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    cluster = Standalone(folder, cores, memory, java_options)
    try:
        cluster.start_master()
        for worker in range(WORKERS):
            cluster.start_worker(f"worker-{worker}")
        yield cluster
    finally:
        for name in list(cluster.processes):
            cluster.kill(name)


def set_statements(settings: dict[str, str]) -> str:
    return "".join(f"set {name}={value};\n" for name, value in settings.items())
