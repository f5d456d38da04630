"""Reading and writing files within bounds, with or without a sandbox."""

import os
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wakeful.errors import NotGranted, Refused
from wakeful.language import _
from wakeful.shell.bounds import Bounds
from wakeful.shell.links import real
from wakeful.shell.placeholders import is_placeholder
from wakeful.shell.secrets import without_credentials
from wakeful.shell.survey import is_startup_path
from wakeful.shell.view import VISIBLE, Access, View

MAX_BYTES = 20_000_000
"""A file is read whole. For more than this, `tail` and `grep` are the right tools."""

_EDITING = threading.Lock()
"""A model may send several edits of one file at once, and each must see the one before."""


def read_file(bounds: Bounds, path: str | Path, *, offset: int = 0, max_chars: int = 64_000) -> str:
    """A file's text or a folder's listing, from the character at `offset`."""
    if offset < 0:
        raise Refused(_("The offset counts characters from the start. Give 0 or more."))
    with _explained(_("Cannot read {path}: {cause}."), path):
        view = View(bounds)
        target = _locate(view, path)
        _require_shown(view, target, path)
        if target.is_dir():
            text = _listing(view, target)
        else:
            with _pinned(target.parent) as folder:
                data = _contents(folder / target.name, path)
            if _among(target, view.git_settings):
                data = without_credentials(data)
            text = data.decode("utf-8-sig", "replace")
    if offset > len(text):
        raise Refused(
            _("{path} has only {count:,} characters. Give a smaller offset.").format(
                path=path, count=len(text)
            )
        )
    end = offset + max_chars
    if end >= len(text):
        return text[offset:]
    return f"{text[offset:end]}\n[… {len(text) - end:,} characters cut. Read on at offset={end}.]"


def read_bytes(bounds: Bounds, path: str | Path, most: int) -> tuple[Path, bytes]:
    """The real path and the contents of a file in the workdir or in the outgoing folder."""
    with _explained(_("Cannot attach {path}: {cause}."), path):
        target = real(bounds.workdir / path)
        git_settings: Iterable[Path] = ()
        if target.parent != bounds.outgoing:
            view = View(bounds)
            target = _locate(view, path)
            if not target.is_relative_to(view.workdir):
                raise Refused(
                    _("{path} is outside the workdir, so it cannot be attached.").format(path=path)
                )
            if _among(target, view.secrets):
                raise Refused(
                    _("{path} may hold secrets, so it cannot be attached.").format(path=path)
                )
            _require_shown(view, target, path)
            git_settings = view.git_settings
        with _pinned(target.parent) as folder:
            data = _bytes(folder / target.name, path, most + 1)
    if len(data) > most:
        raise Refused(
            _("{name} is over {most} MB, so it cannot be attached.").format(
                name=target.name, most=most // 10**6
            )
        )
    return target, without_credentials(data) if _among(target, git_settings) else data


def write_file(bounds: Bounds, path: str | Path, text: str) -> None:
    with _explained(_("Cannot write {path}: {cause}."), path):
        target, data = _writable(bounds, path), text.encode()
        with _EDITING, _pinned(target.parent, make=True) as folder:
            _replace(folder / target.name, data, path)


def edit_file(bounds: Bounds, path: str | Path, old: str, new: str) -> None:
    """Replace the one place where `old` stands. Every other byte stays as it is."""
    if not old:
        raise Refused(_("The text to replace is empty. Quote some of the file, or write it whole."))
    with _explained(_("Cannot edit {path}: {cause}."), path):
        target = _writable(bounds, path)
        with _EDITING, _pinned(target.parent) as folder:
            data = _contents(folder / target.name, path)
            before, after = old.encode(), new.encode()
            # Models write LF, whatever the file has.
            if b"\r\n" in data and (before not in data or data.count(b"\n") == data.count(b"\r\n")):
                before, after = _with_crlf(before), _with_crlf(after)
            if before not in data:
                raise Refused(
                    _("That text is not in {path}. Read the file and quote it exactly.").format(
                        path=path
                    )
                )
            if data.find(before) != data.rfind(before):
                raise Refused(
                    _("That text is in {path} more than once. Quote more around it.").format(
                        path=path
                    )
                )
            _replace(folder / target.name, data.replace(before, after), path)


def _with_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


@contextmanager
def _explained(sentence: str, path: str | Path) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Refused(sentence.format(path=repr(str(path)), cause=cause)) from error


def _locate(view: View, path: str | Path) -> Path:
    """The real path on the host, unless it is one of wakeful's own."""
    target = real(view.source(real(view.workdir / os.path.expanduser(path))))  # noqa: PTH111
    access = view.access(target)
    hidden = (folder for folder in view.hidden if not view.workdir.is_relative_to(folder))
    covered = sys.platform != "linux" and _among(target, hidden) and not _among(target, view.mounts)
    if access is Access.HIDDEN or covered:
        raise NotGranted(_("{path} is private, and hidden from the file tools.").format(path=path))
    return target


def _require_shown(view: View, target: Path, path: str | Path) -> None:
    if view.access(target) not in VISIBLE:
        outside = _("{path} is outside the workdir, {workdir}.").format(
            path=path, workdir=view.workdir
        )
        if not view.could_show(target):
            raise NotGranted(outside, grant="host")
        grant = view.read_grant(target)
        raise NotGranted(
            _("{outside} The grant `{grant}` shows it.").format(outside=outside, grant=grant),
            grant=grant,
        )
    if _among(target, view.secrets):
        grant = view.read_grant(target)
        raise NotGranted(
            _("{path} is hidden, since it may hold secrets. The grant `{grant}` shows it.").format(
                path=path, grant=grant
            ),
            grant,
        )
    if _among(target, view.closed):
        raise Refused(
            _("{path} is in a folder that cannot be listed. Change its mode first.").format(
                path=path
            )
        )


def _writable(bounds: Bounds, path: str | Path) -> Path:
    view = View(bounds)
    target = _locate(view, path)
    if not target.is_relative_to(view.workdir):
        raise NotGranted(
            _("{path} is outside the workdir, {workdir}.").format(path=path, workdir=view.workdir),
            grant="host",
        )
    # By name too, which covers what is yet to be made.
    names = target.relative_to(view.workdir).parts
    protected = _("{path} is protected. Only a person may change it.").format(path=path)
    if ".git" in map(str.casefold, names) or _among(target, view.git):
        raise NotGranted(
            _("{protected} wakeful itself commits for a job that has --branch.").format(
                protected=protected
            )
        )
    if _among(target, view.mounts.values()):
        raise NotGranted(protected)
    startup = is_startup_path(Path(*names))
    if (startup or _among(target, view.protected)) and not _among(target, view.unlocked):
        raise NotGranted(protected, grant=f"write:{view.spelled(target)}")
    if view.access(target) is not Access.WRITE:
        raise NotGranted(
            _("Changing {path} needs the grant `write`.").format(path=path), grant="write"
        )
    _require_shown(view, target, path)
    return target


def _among(path: Path, others: Iterable[Path]) -> bool:
    """Whether a path is one of these or inside one, also on a disk that ignores case."""
    folded = Path(str(path).casefold())
    return any(folded.is_relative_to(str(other).casefold()) for other in others)


@contextmanager
def _pinned(folder: Path, *, make: bool = False) -> Iterator[Path]:
    """A path to a real folder, which no sandboxed command can bend by swapping in a symlink."""
    if sys.platform != "linux":
        if make:
            folder.mkdir(parents=True, exist_ok=True)
        yield folder
        return
    fd = os.open("/", os.O_PATH)
    try:
        for name in folder.parts[1:]:
            if make:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=fd)
            parent, fd = fd, os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
            os.close(parent)
        yield Path(f"/proc/self/fd/{fd}")
    finally:
        os.close(fd)


def _listing(view: View, target: Path) -> str:
    with _pinned(target) as folder:
        names = [
            entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
            for entry in os.scandir(folder)
            if view.access(target / entry.name) in VISIBLE and not is_placeholder(Path(entry))
        ]
    return os.fsencode("\n".join(sorted(names))).decode(errors="replace") or "(an empty folder)"


def _require_regular(status: os.stat_result, path: str | Path) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise Refused(_("{path} is not a regular file. Name a file.").format(path=path))


def _bytes(file: Path, path: str | Path, most: int) -> bytes:
    _require_regular(file.lstat(), path)
    careful = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    with open(file, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as stream:
        _require_regular(os.fstat(stream.fileno()), path)
        return stream.read(most)


def _contents(file: Path, path: str | Path) -> bytes:
    data = _bytes(file, path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refused(
            _("{path} is over {most} MB. Use `tail`, `grep` or `sed` on it.").format(
                path=path, most=MAX_BYTES // 10**6
            )
        )
    if b"\0" in data:
        raise Refused(
            _("{path} is not UTF-8 text. Use a command such as `file` or `iconv` on it.").format(
                path=path
            )
        )
    return data


def _replace(file: Path, data: bytes, path: str | Path) -> None:
    """Swap in new contents at once, so that a crash leaves the old file or the new one."""
    mode = None
    if os.path.lexists(file):
        _require_regular(status := file.lstat(), path)
        if not os.access(file, os.W_OK):
            raise Refused(_("{path} is marked read-only. Change its mode first.").format(path=path))
        mode = status.st_mode & 0o777
    draft = file.with_name(f".wakeful-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as stream:
            if mode is not None and sys.platform != "win32":
                os.fchmod(stream.fileno(), mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
