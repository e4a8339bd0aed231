"""A real HTTP server on loopback that serves files, and misbehaves when told to."""

import itertools
import re
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HTML = b"<!doctype html><html><body>Service unavailable</body></html>"


class FileServer(ThreadingHTTPServer):
    """`files` maps a name to a path. Each request uses up one entry of `faults`, if any are left:

    None, an HTTP status, "drop" (mid-body), "stall", "corrupt", "redirect", "page" (HTML with
    status 200) or "whole" (ignoring the range).
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.faults = {}, deque()
        self.ranges, self.retry_after = True, "0"
        self.bytes_served = self.connections = 0
        self.requests = []
        self.etags, self.lock, self.closing = itertools.count(), threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, name=""):
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def serve(self, path, name=None):
        self.files[name or path.name] = path
        return self.url(name or path.name)

    def handle_error(self, request, client_address):
        """Clients hang up on answers that they do not want."""


def refusing_url(name=""):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{unused.getsockname()[1]}/{name}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        with self.server.lock:
            self.server.connections += 1

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        with server.lock:
            fault = server.faults.popleft() if server.faults else None
            server.requests.append((self.path, self.headers["Range"]))
        name = self.path.partition("?")[0].removeprefix("/moved").lstrip("/")
        if name not in server.files:
            fault = 404
        if fault == "redirect":
            return self._start(302, 0, {"Location": f"/moved/{name}"})
        if fault == "page" or isinstance(fault, int):
            headers = {"Content-Type": "text/html", "Retry-After": server.retry_after}
            self._start(200 if fault == "page" else fault, len(HTML), headers)
            return self.wfile.write(HTML)

        path = server.files[name]
        size = path.stat().st_size
        start, stop = 0, size
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        if asked and server.ranges and fault != "whole":
            start, stop = int(asked[1]), min(int(asked[2] or size) + 1, size)
            self._start(206, stop - start, {"Content-Range": f"bytes {start}-{stop - 1}/{size}"})
        else:
            self._start(200, size, {})
        self._send(path, start, stop, fault)

    def _start(self, status, length, headers):
        self.send_response(status)
        etag = f'"{next(self.server.etags)}"'  # never the same twice
        for name, value in ({"Content-Length": length, "ETag": etag} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, path, start, stop, fault):
        middle = (start + stop) // 2
        if fault in ("drop", "stall"):
            stop, self.close_connection = middle, True
        with path.open("rb") as file:
            file.seek(start)
            while start < stop:
                block = bytearray(file.read(min(1 << 20, stop - start)))
                if fault == "corrupt" and start <= middle < start + len(block):
                    block[middle - start] ^= 0x55
                with self.server.lock:
                    self.server.bytes_served += len(block)
                self.wfile.write(block)
                start += len(block)
        if fault == "stall":
            self.server.closing.wait()
