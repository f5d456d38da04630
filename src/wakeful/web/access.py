"""The token, what is derived from it, and the names under which the server answers."""

import hmac
import os
import re
import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from wakeful.config.documents import read_text, write_privately
from wakeful.config.settings import Home
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.web.address import LOOPBACK

_TOKEN = r"[\x21-\x7e]{8,500}"


class Access:
    """`public_url` is where a proxy or a tunnel offers this server."""

    def __init__(self, token: str, host: str = LOOPBACK, public_url: str | None = None) -> None:
        self.token = token
        self._public_url = public_url and public_url.lower().rstrip("/")
        self._names = {"localhost", host.lower(), _host_name(public_url or "")}
        # Browsers send a cookie to every port of a host, so it is not the token itself, and its
        # name differs from that of another home's server.
        self.cookie_name = f"wakeful-{self._derive('name')[:8]}"
        self.cookie = self._derive("cookie")
        self.csrf = self._derive("csrf")

    def answers_to(self, host: str) -> bool:
        """Another site can point its own name at this machine. It cannot do so with an address."""
        name = _host_name(f"//{host}")
        return name is not None and (name in self._names or _is_address(name))

    def is_own_origin(self, origin: str, host: str) -> bool:
        own = (f"http://{host.lower()}", f"https://{host.lower()}", self._public_url)
        return origin.lower() in own

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def load_token(home: Home) -> str:
    """`WAKEFUL_TOKEN`, or else the home's, which is made the first time."""
    place, token = "WAKEFUL_TOKEN", os.environ.get("WAKEFUL_TOKEN")
    if not token:
        file = home.create() / "token"
        if not file.exists():
            write_privately(file, secrets.token_urlsafe(32))
        place, token = str(file), read_text(file)
    if not re.fullmatch(_TOKEN, token := token.strip()):
        raise Refused(
            _("{place} must hold 8 to 500 ASCII characters, with no spaces.").format(place=place)
        )
    return token


def matches(given: str | None, secret: str) -> bool:
    """Takes the same time however much of the secret was guessed."""
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
