"""The files of a message, as a page offers them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wakeful.core.messages import Message


class Attachment(NamedTuple):
    name: str
    place: str
    size: str | None
    """None if the file is not on this computer."""


def attachments(message: Message) -> Iterator[Attachment]:
    for index, path in enumerate(message.extras.attached):
        yield Attachment(Path(path).name, f"/inbox/{message.id}/files/{index}", _size(path))


def _size(path: str) -> str | None:
    try:
        size = Path(path).stat().st_size
    except (OSError, ValueError):
        return None
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.0f} kB" if size < 999_500 else f"{size / 1e6:.1f} MB"
