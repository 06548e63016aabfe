"""A proxy on loopback that can spoil the answers of a real service."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: tuple = ()
    cut_short: bool = False


@contextmanager
def proxy(url, meddle):
    """`meddle(method, path, forward)` gives an `Answer`, or None to hang up. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}

            def forward():
                real = service.request(self.command, self.path, content=body, headers=headers)
                kind = real.headers.get("Content-Type", "")
                return Answer(real.status_code, real.content, [("Content-Type", kind)])

            if answer := meddle(self.command, self.path.partition("?")[0], forward):
                self.send_response_only(answer.status)
                for name, value in (*answer.headers, ("Content-Length", len(answer.body))):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.body[:-9] if answer.cut_short else answer.body)

        do_DELETE = do_GET = do_POST = do_PUT = relay

    with (
        httpx.Client(base_url=url, trust_env=False, timeout=None) as service,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
