"""A file server on the loopback address that can misbehave, and can ask for a secret."""

import itertools
import re
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from dist_sstal.store import reader, remote


class Handler(BaseHTTPRequestHandler):
    """Serves `server.folder`. Each range of a file meets `server.faults` in turn."""

    def do_GET(self):
        server, span = self.server, self.headers["Range"]
        name, _, query = self.path.partition("?")
        server.requests.append((self.path, span))
        server.logins.append(self.headers["Authorization"])
        fault = next(server.turns.setdefault((self.path, span), itertools.cycle(server.faults)))
        path = server.folder / unquote(name[1:])
        if (query, self.headers["Authorization"]) != (server.query, server.login):
            self.send_error(403, f"No access to {self.path}")
        elif name.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", server.moved_to + name.removeprefix("/moved"))
            self.end_headers()
        elif isinstance(fault, int) or not path.is_file():
            self.send_error(fault if isinstance(fault, int) else 404, f"Failed on {self.path}")
        elif fault != "drop":
            self.send(path.read_bytes(), span, fault)

    def send(self, content, span, fault):
        if ranged := span and fault != "no ranges":
            first, last = map(int, re.findall(r"\d+", span))
            content = content[first : last + 1]
        self.send_response(206 if ranged else 200)
        if fault != "cut silently":
            self.send_header("Content-Length", len(content))
        self.end_headers()
        if fault == "flip" and span:
            content = bytes([content[0] ^ 1]) + content[1:]
        self.wfile.write(content[: len(content) // 2] if "cut" in fault else content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIST_SSTAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "PAUSES", [0] * len(remote.PAUSES))
    monkeypatch.setattr(reader, "PIECE_BYTES", 40_000)
    return tmp_path / "cache"


@pytest.fixture
def serve():
    def serve(folder):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.folder, server.faults, server.query, server.login = folder, ["none"], "", None
        server.turns, server.requests, server.logins = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def server(serve, tiny_data):
    return serve(tiny_data)
