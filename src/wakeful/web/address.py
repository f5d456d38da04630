"""Where the server listens, and the link that leads a person to it."""

import socket
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

from msgspec import Struct

from wakeful.errors import Refused
from wakeful.language import _

LOOPBACK = "127.0.0.1"


class Address(Struct, frozen=True):
    port: int
    host: str = LOOPBACK
    public_url: str | None = None
    """Where a proxy or a tunnel offers the server."""

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise Refused(_("--web takes a port from 1 to 65535, or 0 for any that is free."))
        if not self.host:
            raise Refused(
                _("--host takes an address of this machine, such as 0.0.0.0 for them all.")
            )
        if self.public_url is not None and not _is_origin(self.public_url):
            raise Refused(_("--public-url takes a URL with no path: https://wakeful.example.org"))

    @property
    def url(self) -> str:
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def outside_url(self) -> str:
        return (self.public_url or self.url).rstrip("/")

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def links(self, token: str) -> list[str]:
        urls = dict.fromkeys((self.url, self.outside_url))
        return [_("Open {url}").format(url=f"{url}/?token={quote(token, safe='')}") for url in urls]

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except (OSError, TypeError) as error:
            why = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise Refused(
                _(
                    "Cannot listen on port {port} of {host}: {why}. "
                    "Choose another port with --web (0 picks a free one), or another --host."
                ).format(port=self.port, host=self.host, why=why)
            ) from None


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    bare = url.rstrip("/").lower() == f"{parts.scheme}://{parts.netloc}".lower()
    return bare and parts.scheme in ("http", "https") and bool(parts.hostname)
