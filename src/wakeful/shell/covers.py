"""The files that a sandbox shows in place of those that hold secrets, and of git's own."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from wakeful.shell.guard import GUARD
from wakeful.shell.index import assuming_unchanged
from wakeful.shell.repository import MAX_SETTINGS_BYTES, history
from wakeful.shell.secrets import head, notice, without_credentials
from wakeful.shell.view import VISIBLE, View

_MAX_INDEX_BYTES = 200_000_000


def covers(view: View, held: ExitStack) -> dict[Path, Path]:
    """Each covered path, with the file to mount there. `held` keeps those files."""
    made: dict[Path, Path] = {}
    folder = None
    for path, content in _contents(view):
        folder = folder or held.enter_context(GUARD.temporary_folder())
        made[path] = cover = folder / str(len(made))
        cover.write_bytes(content)
        with suppress(OSError):  # Git looks again at files that are as new as its index.
            changed = view.source(path).stat().st_mtime_ns
            os.utime(cover, ns=(changed, changed))
    return made


def scrubbed_settings(view: View) -> dict[Path, bytes]:
    """Those of git's settings that hold credentials, without them."""
    files = ((path, head(path, MAX_SETTINGS_BYTES)) for path in view.git_settings)
    return {path: clean for path, text in files if (clean := without_credentials(text)) != text}


def _contents(view: View) -> Iterator[tuple[Path, bytes]]:
    for path in view.secrets:
        yield path, os.fsencode(notice(view.read_grant(path)))
    yield from scrubbed_settings(view).items()
    owners = {kept[-1] / "index": each for each in view.checkouts if (kept := history(each))}
    for index, checkout in owners.items():
        unseen = _unseen(view, checkout)
        if not unseen or view.access(index) not in VISIBLE or index.is_symlink():
            continue
        size = min(index.stat().st_size, _MAX_INDEX_BYTES) if index.is_file() else 0
        if copy := assuming_unchanged(head(index, size), unseen):
            yield index, copy


def _unseen(view: View, checkout: Path) -> Callable[[bytes], bool] | None:
    """A test for the names in a checkout that are hidden or out of sight, if there are any."""

    def named(path: Path) -> bytes:
        return os.fsencode(path.relative_to(checkout))

    secrets = {named(path) for path in view.secrets if checkout in path.parents}
    if view.access(checkout) in VISIBLE:
        return secrets.__contains__ if secrets else None
    inside = (path for path in view.layers if checkout in path.parents)
    shown = tuple(named(path) + b"/" for path in inside if view.access(path) in VISIBLE)
    return lambda name: name in secrets or not (name + b"/").startswith(shown)
