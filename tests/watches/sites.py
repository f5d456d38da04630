"""A web site on loopback, whose pages a test sets."""

import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32


class Site:
    def __init__(self):
        self.pages, self.asked = {}, []
        """A page is its text, or a status with headers. `asked` has paths, statuses and headers."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def put(self, path, page):
        self.pages[path] = page
        return self.url + path

    def feed(self, *titles, path="/feed.xml", text=""):
        """Publishes these entries, given oldest first."""
        entries = "".join(
            f"<item><title>{escape(title)}</title><guid>{path}-{escape(title)}</guid>"
            f"<link>https://example.org/{crc32(title.encode())}?utm_source={path[1:]}</link>"
            f"<description>{escape(text)}</description></item>"
            for title in reversed(titles)
        )
        return self.put(path, f"<rss><channel><title>News</title>{entries}</channel></rss>")

    def shop(self, price):
        page = f'<title>Kettle</title><h1>Steel kettle</h1><p class="price">{price}</p>'
        return self.put("/kettle", page)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        site = self.server.site
        page = site.pages.get(self.path, (404, {}))
        status, headers, body = (
            (*page, b"") if isinstance(page, tuple) else (200, {}, page.encode())
        )
        if status == 200:
            headers = {"ETag": f'"{crc32(body)}"', "Content-Type": "text/html; charset=utf-8"}
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        site.asked.append((self.path, status, self.headers))
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
