#!/usr/bin/env python3
"""Times scans of ORC and Parquet on an S3 server on loopback, also with a delay added to each request."""

import argparse
import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

from benchmark import setup
from test_s3 import BUCKET, HOST, client_settings, s3_server

TABLES = {
    "ORC": ("orc", ""),
    "Parquet": ("parquet", "set parquet.compression=SNAPPY;"),
    "small ORC files": ("orc", "set mapred.max.split.size=2000000; set hive.merge.mapfiles=false;"),
}
QUERIES = {
    "count": "select count(*) from {}",
    "two columns": "select province_id, max(url_page_id) from {} group by province_id",
    "long strings": "select count(*) from {} where url like '%7%7%7%'",
    "one row": "select * from {} where id = 1234",
}


class Relay(socketserver.BaseRequestHandler):
    """Holds each request back. They are GETs and HEADs, which arrive in one piece."""

    port: int
    delay: float

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection((HOST, self.port)) as server:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.answer, args=[server], daemon=True).start()
            while request := self.request.recv(1 << 16):
                time.sleep(self.delay)
                server.sendall(request)

    def answer(self, server: socket.socket) -> None:
        with suppress(OSError):
            while answer := server.recv(1 << 20):
                self.request.sendall(answer)


class RelayServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=30, help="in milliseconds")
    parser.add_argument("--runs", type=int, default=3, help="runs of each query; the fastest counts")
    setup.add_arguments(parser)
    args = parser.parse_args()
    setup.enter_environment(args.work)

    from benchmark.data import Generator
    from benchmark.skep import Skep

    clicks = Generator(args.work, args.rows, args.seed).trackinfo()
    skep = Skep(setup.skep_binary(args.skep), args.work / "warehouse", [clicks])
    with s3_server() as server, RelayServer((HOST, 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        Relay.port = urlsplit(server["SKEP_TEST_S3_ENDPOINT"]).port or 0
        direct = "".join(f"set {name}={value};" for name, value in client_settings(server).items())
        relayed = f"{direct} set fs.s3a.endpoint=http://{HOST}:{relay.server_address[1]};"

        def seconds(query: str, delay: float) -> str:
            Relay.delay = delay / 1000
            return f"{min(skep.execute(relayed + query, setup.SETTINGS['tuned']) for _ in range(args.runs)):.2f}"

        print(f"|Query|Table|No delay|{args.delay:g} ms|\n|---|---|---|---|")
        for number, (table, (file_format, settings)) in enumerate(TABLES.items()):
            create = f"create table t{number} stored as {file_format} location 's3://{BUCKET}/t{number}'"
            skep.execute(f"{direct} {settings} {create} as select * from {clicks.name}")
            for name, query in QUERIES.items():
                times = (seconds(query.format(f"t{number}"), delay) for delay in (0, args.delay))
                print(f"|{name}|{table}|{'|'.join(times)}|", flush=True)


if __name__ == "__main__":
    main()
