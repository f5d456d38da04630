"""Shops on loopback, whose pages of about 50 KB come after a delay, as over a network."""

import asyncio
import random
import re
import threading
from contextlib import suppress
from typing import Literal, Self
from uuid import uuid4

DELAY = 0.05
PAGES_OF_A_SITE = 20

Caching = Literal["etag", "same", "token"]
"""An unchanged page answers 304, or has the same bytes, or has a new CSRF token and nonce."""

_WORDS = "steel glass quiet fast litre lid filter handle base warm boil pour clean light cord tea"


class Sites:
    def __init__(self, count: int, caching: Caching) -> None:
        self.prices, self.answered = [199] * count, 0
        self.urls: list[str] = []
        self._caching, self._pages = caching, [_page(number) for number in range(count)]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._servers: list[asyncio.Server] = []

    def __enter__(self) -> Self:
        for number in range(len(self._pages)):
            if number % PAGES_OF_A_SITE == 0:
                starting = asyncio.start_server(self._serve, "127.0.0.1", 0)
                self._servers.append(self._loop.run_until_complete(starting))
            port = self._servers[-1].sockets[0].getsockname()[1]
            self.urls.append(f"http://127.0.0.1:{port}/product/{number}")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        for server in self._servers:
            server.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(DELAY)
                self.answered += 1
                writer.write(self._answer(request.decode()))
        writer.close()

    def _answer(self, request: str) -> bytes:
        number = int(re.findall(r"/product/(\d+)", request)[0])
        price, head = self.prices[number], "Content-Type: text/html; charset=utf-8\r\n"
        if self._caching == "etag":
            head += f'ETag: "{price}"\r\n'
            if f'if-none-match: "{price}"' in request.lower():
                return f"HTTP/1.1 304 Not Modified\r\n{head}\r\n".encode()
        token = uuid4().hex if self._caching == "token" else ""
        body = self._pages[number].replace("TOKEN", token).replace("PRICE", f"${price}", 1)
        return f"HTTP/1.1 200 OK\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def _page(number: int) -> str:
    choose = random.Random(number).choices

    def words(count: int) -> str:
        return " ".join(choose(_WORDS.split(), k=count))

    def links(count: int) -> str:
        link = '<li class="menu-entry"><a class="menu-link" href="/category/{}">{}</a></li>\n'
        return f"<ul>{''.join(link.format(n, words(2)) for n in range(count))}</ul>"

    styles = "".join(f".c{n} {{ margin: {n}px; color: #333; display: flex }}\n" for n in range(150))
    script = "".join(f'window.data.push({{id: {n}, name: "{words(3)}"}});\n' for n in range(150))
    rows = "".join(f"<tr><th>{words(2)}</th><td>{words(3)}</td></tr>\n" for _ in range(30))
    reviews = "".join(
        f'<article class="review"><header><h3>{words(4)}</h3><span class="stars">4 of 5</span>'
        f'</header>\n<div class="review-body"><p>{words(60)}.</p></div></article>\n'
        for _ in range(40)
    )
    return f"""<!doctype html><html><head><meta charset="utf-8"><meta name="csrf" content="TOKEN">
<title>Kettle {number}</title><style>{styles}</style>
<script nonce="TOKEN">{script}</script></head><body>
<header><nav>{links(80)}</nav></header><main><h1>Kettle {number}</h1>
<p class="price">PRICE</p>
<form><input type="hidden" name="csrf" value="TOKEN"><button>Buy</button></form>
<table>{rows}</table>{reviews}</main><aside>{links(15)}</aside><footer>{links(40)}</footer>
</body></html>"""
