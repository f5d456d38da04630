"""A scripted model and a webhook, on one loopback port."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Three commits landed, the build is green, and nothing needs your attention."
_CHUNK = {
    "id": "scripted",
    "object": "chat.completion.chunk",
    "created": 1,
    "model": "scripted",
    "choices": [
        {"index": 0, "delta": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
    ],
    "usage": {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920},
}


class Loopback(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.delivered = threading.Semaphore(0)


class _Handler(BaseHTTPRequestHandler):
    server: Loopback
    protocol_version = "HTTP/1.1"  # It keeps a connection open, as a webhook's server does.

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        if self.path == "/hook":
            self.send_header("Content-Length", "0")
            self.end_headers()
            self.server.delivered.release()
        else:
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *values: object) -> None:
        pass


@contextmanager
def listening() -> Iterator[Loopback]:
    with Loopback() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
