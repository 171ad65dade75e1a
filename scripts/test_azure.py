#!/usr/bin/env python3
"""Starts Azurite on loopback and runs the Azure tests against it, or the command that is given, and the manual's
Azure examples.

The server is `azurite-blob` from PATH, or else installed with npm.
"""

import base64
import hmac
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import manual
from test_s3 import HOST, ROOT, free_ports, wait_for

ACCOUNT, CONTAINER = "account", "container"
TESTS = ["cargo", "test", "--test", "azure", "--", "--ignored"]


def find_server() -> str:
    if found := shutil.which("azurite-blob"):
        return found
    prefix = ROOT / "target/azurite"
    server = prefix / "node_modules/.bin/azurite-blob"
    if not server.exists():
        if not shutil.which("npm"):
            sys.exit("The Azure tests need Azurite: put `azurite-blob` or `npm` on PATH.")
        subprocess.run(["npm", "install", "--silent", "--prefix", str(prefix), "azurite"], check=True)
    return str(server)


def shared_access_signature(key: bytes) -> str:
    """One for everything in the account's Blob service."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2999-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    signed = "\n".join([ACCOUNT, *fields.values(), ""]).encode()
    fields["sig"] = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return urllib.parse.urlencode({name: value for name, value in fields.items() if value})


def main() -> int:
    azurite, secret, port = find_server(), secrets.token_bytes(32), free_ports(["blob"])["blob"]
    key, signature = base64.b64encode(secret).decode(), shared_access_signature(secret)
    endpoint = f"http://{HOST}:{port}/{ACCOUNT}"
    # Nothing of the user's own account reaches the server or the tests.
    foreign = ("AZURE_", "HADOOP_", "HIVE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    environment |= {"NO_PROXY": HOST, "no_proxy": HOST, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{key}"}
    environment |= {"SKEP_TEST_AZURE_ENDPOINT": endpoint, "SKEP_TEST_AZURE_KEY": key, "SKEP_TEST_AZURE_SAS": signature}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        flags = ["--blobHost", HOST, "--blobPort", str(port), "--inMemoryPersistence", "--disableTelemetry"]
        server = subprocess.Popen([azurite, *flags], cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            wait_for(server, port, Path(folder, "log"))
            create = urllib.request.Request(f"{endpoint}/{CONTAINER}?restype=container&{signature}", method="PUT")
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(create).close()
            if status := subprocess.run(sys.argv[1:] or TESTS, cwd=ROOT, env=environment, check=False).returncode:
                return status
            settings = {"fs.azure.abfs.endpoint": endpoint}
            skep = ROOT / "target/debug/skep"
            manual.run(__file__, skep, environment=environment | {"KEY": key}, settings=settings)
            return 0
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    sys.exit(main())
