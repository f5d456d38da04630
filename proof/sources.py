"""What the campaign's watches look at: a feed on loopback, and a folder."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WINDOW = 8
"""How many entries the feed holds. That many are there before any job, and as many files."""
ARRIVAL_SECONDS = 0.2
ENTRIES_PER_FILE = 3
ANSWER_SECONDS = 0.05
"""How long the feed takes to answer, which gives a kill the time to find the node that looks."""


def entries(version: int) -> list[str]:
    """Each version of the feed has one new entry, and has lost its oldest."""
    numbers = range(version, version - WINDOW, -1)
    return [f"entry-{number}" if number > 0 else f"backlog-{-number}" for number in numbers]


class Sources:
    """Each job has its own address for the feed, so that the server can tell whose look it is."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._unfinished = folder / "drop", folder / "unfinished"
        self.folder.mkdir()
        for number in range(WINDOW):
            self._drop(f"backlog-{WINDOW + number}")
        self.arriving = False
        self.version = 0
        self.files: list[str] = []
        self.looks: list[tuple[str, float]] = []
        """The job that asked, and when."""
        self.served = defaultdict[str, set[int]](set)
        self.stored = defaultdict[str, set[int]](set)
        """The versions whose ETag a job has sent back. It can only have that from its store."""
        self._next = 0.0
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def address(self, job: str) -> str:
        return f"http://127.0.0.1:{self._http.server_port}/{job}"

    def grow(self) -> None:
        if self.arriving and (now := time.monotonic()) >= self._next:
            self._next = now + ARRIVAL_SECONDS
            self.version += 1
            if self.version % ENTRIES_PER_FILE == 0:
                self.files.append(name := f"file-{self.version}")
                self._drop(name)

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()

    def _drop(self, name: str) -> None:
        """Whole, because a clock leap would make a half-written file seem to have stopped."""
        self._unfinished.write_text(name)
        self._unfinished.rename(self.folder / name)

    def _answer(self, job: str, etag: str | None) -> tuple[str, str | None]:
        """The feed's ETag, and its text unless the job has that."""
        self.looks.append((job, time.monotonic()))
        if etag:
            self.stored[job].add(int(etag.strip('"')))
        time.sleep(ANSWER_SECONDS)
        version = self.version
        if etag == (current := f'"{version}"'):
            return current, None
        self.served[job].add(version)
        items = "".join(
            f"<item><guid>{e}</guid><title>{e}</title></item>" for e in entries(version)
        )
        return current, f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def handle(self) -> None:
                with suppress(ConnectionError):  # The node was killed.
                    super().handle()

            def do_GET(self) -> None:
                etag, text = answer(self.path[1:], self.headers["If-None-Match"])
                body = (text or "").encode()
                self.send_response(200 if text else 304)
                self.send_header("ETag", etag)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        return Handler
