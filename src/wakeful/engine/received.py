"""The files that a person has sent to a conversation, which its work may read."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from wakeful.shell.links import real
from wakeful.site import Site
from wakeful.store import Store

MOST_KEPT = 100
"""How many of a conversation's files stay in sight. Each can cost the sandbox a mount."""


def safe_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)[-60:].lstrip(".") or "file"


def save(site: Site, name: str, content: bytes) -> Path:
    """Keeps a file in a folder of its own. It blocks, and raises `OSError`."""
    path = site.home.create() / "files" / "received" / os.urandom(8).hex() / safe_name(name)
    path.parent.mkdir(parents=True)
    with path.open("wb") as saved:
        saved.write(content)
        saved.flush()
        os.fsync(saved.fileno())
    return path


def find(site: Site, folder: str) -> Path | None:
    """The file that `save` put in the folder of this name, if it is still there."""
    if not re.fullmatch(r"[0-9a-f]{16}", folder):
        return None
    return next((site.home.path / "files" / "received" / folder).glob("*"), None)


def remember(store: Store, conversation: str, files: Sequence[str]) -> None:
    kept = list(dict.fromkeys((*sent_to(store, conversation), *files)))[-MOST_KEPT:]
    store.set_mark(_mark(conversation), msgspec.json.encode(kept).decode())


def sent_to(store: Store, conversation: str) -> list[str]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(store.mark(_mark(conversation)) or "[]", type=list[str])
    return []


def folders_of(site: Site, files: Iterable[str]) -> tuple[Path, ...]:
    """The folders to show. One that holds anything but these files stays hidden. Blocks."""
    root = real(site.home.path / "files" / "received")
    paths, shown = {real(Path(file)) for file in files}, []
    for folder in sorted({path.parent for path in paths}):
        with suppress(OSError):  # It has been cleared away.
            if root in folder.parents and paths.issuperset(folder.iterdir()):
                shown.append(folder)
    return tuple(shown)


def _mark(conversation: str) -> str:
    return f"received:{conversation}"
