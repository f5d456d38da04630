"""What ends a message on a channel that only sends: its files, and a link to its review."""

from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from wakeful.core.messages import Message
from wakeful.language import _
from wakeful.text.files import file_lines


def footer(message: Message, web_address: str | None) -> str:
    """Looks for the files, so it blocks."""
    lines = file_lines(message.extras, lambda path: Path(path).is_file())
    if message.kind == "review" and message.run and web_address and _is_public(web_address):
        url = f"{web_address}/runs/{message.run}/review"
        lines.append(_("Review it in a browser: {url}").format(url=url))
    return "\n".join(lines)


def _is_public(url: str) -> bool:
    host = urlsplit(url).hostname or "localhost"
    try:
        return not ip_address(host).is_loopback
    except ValueError:
        return host != "localhost"
