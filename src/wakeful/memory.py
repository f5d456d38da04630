"""The files of long-term memory. They are in wakeful's home, where no tool of a model can write.

What the person asked to keep and what the dream wrote are in different files, so the dream cannot
change the first.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from wakeful.config.documents import read_text, write_privately
from wakeful.config.settings import Home
from wakeful.core.words import covers, stems
from wakeful.errors import Refused
from wakeful.language import _

Scope = Literal["person", "project"]
SCOPES: tuple[Scope, ...] = ("person", "project")

MAX_KEPT_CHARS = 4000
"""For each scope. Every request pays for them."""
MAX_FILE_BYTES = 256 * 1024
MAX_FORGOTTEN = 500
LOCK_SECONDS = 30

_BULLET = r"^(?:[-*+•]|\d+[.)])(?:\s+|$)"
_NO_FACT = r"#+(?:\s.*)?|<!--.*-->|[-*_=\s]*"


def memory_path(home: Home, workdir: str | Path) -> Path:
    """The file that the dream writes. It need not exist."""
    readable = re.sub(r"[^\w.-]", "_", Path(workdir).name)[:40]
    digest = hashlib.sha256(os.fsencode(Path(workdir))).hexdigest()[:12]
    return home.path / "memory" / f"{readable}-{digest}" / "MEMORY.md"


def kept_path(home: Home, workdir: str | Path, scope: Scope) -> Path:
    """The file of what the person asked to keep. It need not exist."""
    if scope == "person":
        return home.path / "memory" / "PERSON.md"
    return memory_path(home, workdir).with_name("PROJECT.md")


def read(path: Path) -> str:
    return read_text(path, max_bytes=MAX_FILE_BYTES) if path.exists() else ""


def write(path: Path, text: str) -> None:
    """Call it while `locked`."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_privately(path, text)


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """Keeps other threads and processes from changing any memory."""
    from filelock import FileLock, Timeout

    folder = home.create() / "memory"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder / ".lock", timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise Refused(_("Another process is changing the memory. Try again.")) from None
    except OSError as error:
        text = _("Cannot change the memory in {folder}: {cause}.")
        raise Refused(text.format(folder=folder, cause=error.strerror)) from None


def fact_on(line: str) -> str:
    """A line's fact, without any bullet. A heading, a comment or a rule has none."""
    line = line.strip()
    return "" if re.fullmatch(_NO_FACT, line) else " ".join(re.sub(_BULLET, "", line).split())


def facts_in(text: str) -> list[str]:
    return [fact for line in text.splitlines() if (fact := fact_on(line))]


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """Leaves out some lines, and keeps the others as they are."""
    return "".join(line for line in text.splitlines(keepends=True) if not unwanted(line))


class Forgotten:
    """What the person had forgotten, as it applies in a folder. Only the stems are on file."""

    def __init__(self, home: Home, workdir: str | Path) -> None:
        self._paths = {
            scope: kept_path(home, workdir, scope).with_name("forgotten.txt") for scope in SCOPES
        }
        self._of = {
            scope: [frozenset(line.split()) for line in read(path).splitlines()]
            for scope, path in self._paths.items()
        }

    def __contains__(self, text: str) -> bool:
        """Whether the text says any of it again."""
        if not (entries := [*self._of["person"], *self._of["project"]]):
            return False
        found = stems(text)
        return any(covers(found, entry) for entry in entries)

    def removed_from(self, text: str) -> str:
        return without(text, self.__contains__)

    def add(self, scope: Scope, fact: str) -> None:
        if (entry := stems(fact)) and entry not in self._of[scope]:
            self._save(scope, [*self._of[scope], entry][-MAX_FORGOTTEN:])

    def lift(self, scope: Scope, fact: str) -> None:
        """For a fact that the person wants kept after all."""
        found = stems(fact)
        if (rest := [each for each in self._of[scope] if each != found]) != self._of[scope]:
            self._save(scope, rest)

    def _save(self, scope: Scope, entries: list[frozenset[str]]) -> None:
        write(self._paths[scope], "".join(" ".join(sorted(each)) + "\n" for each in entries))
        self._of[scope] = entries
