#!/usr/bin/env python3
"""Starts an S3 server on loopback and runs the S3 tests against it, or the command that is given, and the manual's
S3 examples.

The server is SeaweedFS: `weed` from PATH, or else installed from conda-forge with micromamba.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import manual

ROOT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"
BUCKET = "skep-test"
START_SECONDS = 120
TESTS = ["cargo", "test", "--test", "s3", "--", "--ignored"]


def find_server() -> str:
    if found := shutil.which("weed"):
        return found
    prefix = ROOT / "target/seaweedfs"
    if not (prefix / "bin/weed").exists():
        if not shutil.which("micromamba"):
            sys.exit("The S3 tests need SeaweedFS: put `weed` or `micromamba` on PATH.")
        subprocess.run(["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", "seaweedfs"], check=True)
    return str(prefix / "bin/weed")


def free_ports(names: list[str]) -> dict[str, int]:
    with ExitStack() as stack:
        return {name: stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for name in names}


def wait_for(server: "subprocess.Popen[bytes]", port: int, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.2)
    sys.exit(f"The server did not start:\n{log.read_text()[-4000:]}")


@contextmanager
def s3_server() -> Iterator[dict[str, str]]:
    """Gives the environment for a test, in which `SKEP_TEST_S3_*` say how to reach the server."""
    weed = find_server()
    keys = {"accessKey": secrets.token_hex(10), "secretKey": secrets.token_hex(20)}
    ports = free_ports([f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")])
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name)
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            "dir": folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": folder / "s3.sock",
            "s3.port.iceberg": 0,
            **ports,
        }
        # Nothing of the user's own account reaches the server or the tests.
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "HIVE_"))}
        environment |= {"NO_PROXY": HOST, "no_proxy": HOST}
        environment |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
        command = [weed, "server", *(f"-{option}={value}" for option, value in options.items())]
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            wait_for(server, ports["s3.port"], folder / "log")
            master, filer = (
                f"{HOST}:{ports[f'{part}.port']}.{ports[f'{part}.port.grpc']}" for part in ("master", "filer")
            )
            subprocess.run(
                [weed, "shell", f"-master={master}", f"-filer={filer}"],
                input=f"s3.bucket.create -name {BUCKET}\n".encode(),
                env=environment,
                stdout=log,
                stderr=log,
                timeout=START_SECONDS,
                check=True,
            )
            environment |= {
                "SKEP_TEST_S3_ENDPOINT": f"http://{HOST}:{ports['s3.port']}",
                "SKEP_TEST_S3_BUCKET": BUCKET,
                "SKEP_TEST_S3_ACCESS_KEY": keys["accessKey"],
                "SKEP_TEST_S3_SECRET_KEY": keys["secretKey"],
            }
            yield environment
        finally:
            server.kill()
            server.wait()


def client_settings(server: dict[str, str]) -> dict[str, str]:
    return {
        "fs.s3a.endpoint": server["SKEP_TEST_S3_ENDPOINT"],
        "fs.s3a.access.key": server["SKEP_TEST_S3_ACCESS_KEY"],
        "fs.s3a.secret.key": server["SKEP_TEST_S3_SECRET_KEY"],
    }


def main() -> int:
    with s3_server() as environment:
        if status := subprocess.run(sys.argv[1:] or TESTS, cwd=ROOT, env=environment, check=False).returncode:
            return status
        skep, settings, bucket = ROOT / "target/debug/skep", client_settings(environment), {"//bucket/": f"//{BUCKET}/"}
        manual.run(__file__, skep, environment=environment, settings=settings, replacements=bucket)
        return 0


if __name__ == "__main__":
    sys.exit(main())
