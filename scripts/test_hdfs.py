#!/usr/bin/env python3
"""Starts HDFS on loopback, without and then with Kerberos, and runs the HDFS tests and the manual's examples on it.

scripts/real-hdfs installs Hadoop and a JDK. Kerberos is installed here if this is root on Debian.
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import manual
from isolation import ignore_hive_site

ROOT = Path(__file__).resolve().parent.parent
LAUNCHER = ROOT / "scripts/real-hdfs"
KERBEROS_PACKAGES = ["krb5-kdc", "krb5-admin-server", "krb5-user"]


def install_kerberos() -> bool:
    if not shutil.which("krb5kdc") and os.geteuid() == 0 and shutil.which("apt-get"):
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        install = ["apt-get", "install", "-qq", "--no-install-recommends", *KERBEROS_PACKAGES]
        subprocess.run(install, env=quiet, stdout=subprocess.DEVNULL, check=True)
    return shutil.which("krb5kdc") is not None


@contextmanager
def cluster(port: int, *, kerberos: bool) -> Iterator[dict[str, str]]:
    """Gives the environment of a client, in which `SKEP_TEST_HDFS` is the launcher's folder."""
    # Nothing of the user's own cluster or tickets reaches the servers or the tests.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HADOOP_", "KRB5"))}
    # The tests have another home folder.
    environment.setdefault("REAL_HDFS_HOME", str(Path.home() / ".cache/real-hdfs"))
    with tempfile.TemporaryDirectory() as folder:
        command = [str(LAUNCHER), folder, str(port), *(["--kerberos", "fs.trash.interval=60"] if kerberos else [])]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True) as server:
            try:
                if not server.stdout or server.stdout.readline() != b"ready\n":
                    sys.exit("HDFS did not start.")
                exported = (word.partition("=") for word in shlex.split(Path(folder, "env").read_text()))
                yield environment | {name: value for name, _, value in exported if value} | {"SKEP_TEST_HDFS": folder}
            finally:
                os.killpg(server.pid, signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--short", action="store_true", help="use only the cluster with Kerberos, if that can be had")
    parser.add_argument("--port", type=int, default=19100, help="the first of four")
    parser.add_argument("cargo", nargs="*", help="more flags for `cargo test`, after --")
    args = parser.parse_args()
    ignore_hive_site()

    has_kerberos = install_kerberos()
    if not has_kerberos and not args.short:
        sys.exit(f"The tests with Kerberos need {', '.join(KERBEROS_PACKAGES)}.")
    tests = ["cargo", "test", *args.cargo, "--test", "hdfs"]
    subprocess.run([*tests, "--no-run"], cwd=ROOT, check=True)
    for kerberos in [has_kerberos] if args.short else [False, True]:
        with cluster(args.port, kerberos=kerberos) as environment:
            chosen = ["--ignored", "--test-threads=1", "--skip", "plain::" if kerberos else "kerberos::"]
            if status := subprocess.run([*tests, "--", *chosen], cwd=ROOT, env=environment, check=False).returncode:
                return status
            conf = {"/etc/hadoop/conf": environment["HADOOP_CONF_DIR"]}
            manual.run(__file__, ROOT / "target/debug/skep", environment=environment, replacements=conf)
    return 0


if __name__ == "__main__":
    sys.exit(main())
