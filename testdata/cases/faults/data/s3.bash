# `serve KEYS` starts a mock of S3 in the working folder, and `s3` runs the caller's `skep` against it.
cat >s3.py <<'PY'
"""A small S3 on loopback. Keys to start with come on stdin, as `key` or `key<TAB>text`."""
import hashlib, html, http.server, os, re, sys, urllib.parse as up
keys = {k: v.encode() for k, _, v in (line.rstrip("\n").partition("\t") for line in sys.stdin)}
class Store(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    def log_message(self, *_): pass
    def say(self, status, body=b"", **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "ETag": '"1"', "Last_Modified": "Mon, 01 Jan 2024 00:00:00 GMT", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD": self.wfile.write(body)
    def serve(self):
        url = up.urlsplit(self.path); query = dict(up.parse_qsl(url.query, True))
        key = up.unquote(url.path).lstrip("/").partition("/")[2]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with open("requests", "a") as log: print(self.command, self.path, *(h for h in self.headers if h.startswith("x-amz")), file=log)
        if "list-type" in query:
            prefix = query.get("prefix", "")
            fold = lambda k: k[: k.index("/", len(prefix)) + 1] + "\0" if "delimiter" in query and "/" in k[len(prefix):] else k
            names = sorted(n for n in {fold(k) for k in keys if k.startswith(prefix)} if n.encode().hex() > query.get("continuation-token", ""))
            page = names[: min(int(query.get("max-keys", 3)), 3)]
            xml = "".join(f"<CommonPrefixes><Prefix>{html.escape(n[:-1])}</Prefix></CommonPrefixes>" for n in page if n.endswith("\0"))
            xml += "".join(f"<Contents><Key>{html.escape(n)}</Key><Size>{len(keys[n])}</Size><LastModified>2024-01-01T00:00:00.000Z</LastModified></Contents>" for n in page if n in keys)
            if len(names) > len(page): xml += f"<NextContinuationToken>{page[-1].encode().hex()}</NextContinuationToken>"
            return self.say(200, f"<ListBucketResult>{xml}</ListBucketResult>")
        if "delete" in query:
            gone = re.findall("<Key>(.*?)</Key>", body.decode())
            for k in gone: keys.pop(html.unescape(k), None)
            return self.say(200, "<DeleteResult>" + "".join(f"<Deleted><Key>{k}</Key></Deleted>" for k in gone) + "</DeleteResult>")
        if self.command == "DELETE": keys.pop(key, None); return self.say(204)
        if self.command == "PUT":
            source = self.headers.get("x-amz-copy-source")
            if source and os.path.exists("fail_copies"): return self.say(200, f"<Error><Code>{open('fail_copies').read().strip()}</Code><Message>no</Message></Error>")
            keys[key] = keys[up.unquote(source).lstrip("/").partition("/")[2]] if source else body
            return self.say(200, "<CopyObjectResult/>" if source else "")
        if key not in keys: return self.say(404)
        data = keys[key]
        if part := re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            start, piece = int(part[1]), data[int(part[1]) : int(part[2]) + 1]
            return self.say(206, piece, Content_Range=f"bytes {start}-{start + len(piece) - 1}/{len(data)}")
        self.say(200, data)
    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Store)
open("port.new", "w").write(str(server.server_port)); os.rename("port.new", "port"); server.serve_forever()
PY
serve() { printf "$1" >keys; "${PYTHON:-python3}" s3.py <keys & PID=$!; trap 'kill $PID; rm -rf "$T"' EXIT
  for _ in $(seq 100); do [ -s port ] && return; sleep 0.05; done; echo "SKIP: the mock did not start"; exit 2; }
unset "${!AWS_@}" http_proxy HTTP_PROXY https_proxy HTTPS_PROXY all_proxy ALL_PROXY
s3() { skep --hiveconf fs.s3a.endpoint="http://127.0.0.1:$(cat port)" --hiveconf fs.s3a.access.key=made --hiveconf fs.s3a.secret.key=upupup "$@"; }
