"""Tells from a sandboxed command's errors which grant it lacked."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from wakeful.shell.bounds import Bounds
from wakeful.shell.choice import write_withheld
from wakeful.shell.links import real
from wakeful.shell.output import Finished
from wakeful.shell.secrets import MARK, has_secret_name, notice
from wakeful.shell.view import View

_SIGNS = {
    "write": re.compile(r"read-only file ?system|EROFS|readonly database|只读文件系统", re.I),
    "net": re.compile(
        r"network is unreachable|could ?n.t resolve (host|proxy)|temporary failure (in name|resolv)"
        r"|name or service not known|unable to resolve host|failed to lookup address"
        r"|EAI_AGAIN|ENETUNREACH|dial (tcp|udp): lookup|could ?n.t connect to server"
        r"|网络不可达|域名解析暂时失败|域名解析出现暂时性错误|无法解析主机",
        re.I,
    ),
}
_MISSING = re.compile(r"no such file or directory|ENOENT|没有那个文件或目录", re.I)
_REFUSED = re.compile(
    r"permission denied(?! \((publickey|password))|not permitted|EACCES|EPERM"
    r"|权限不够|不允许的操作",
    re.I,
)
"""All that a sandbox without mounts says, whether of reading or of writing."""
_SCRATCH_HOME = re.compile(r"""/[^\s'"]*/wakeful-[^/\s]+/home(?=/)""")
"""What `~` stands for in a sandbox without mounts."""
_WORD = re.compile(r"""[^\s\0'"`\u2018\u2019:;,=()<>|&]+""")
_MAX_WORDS, _MAX_LINES = 2000, 100


def denied_grant(finished: Finished, bounds: Bounds | None, command: str = "") -> str | None:
    """The grant whose lack a sandboxed command ran into, as far as its output shows.

    A pipeline or `|| true` can hide a failure, so after success its standard error still counts.
    What it printed on standard output does not: that may be a log that it was asked to read.
    """
    if bounds is None:
        return None
    complaints = _complaints(finished)
    withheld = write_withheld()
    if not (withheld or bounds.write) and _SIGNS["write"].search(complaints):
        return "write"
    if not bounds.net and _SIGNS["net"].search(complaints):
        return "net"
    lacked = _lacked_path(finished, complaints, bounds, command)
    if withheld and not lacked and denied_change(finished, bounds):
        return "host"
    return lacked


def denied_change(finished: Finished, bounds: Bounds) -> bool:
    """Whether a sandbox without mounts stopped a command from changing its workdir."""
    complaints = _complaints(finished)
    lines = [line for line in complaints.splitlines() if _REFUSED.search(line)]
    lines += filter(_SIGNS["write"].search, complaints.splitlines())
    workdir = real(bounds.workdir)

    def is_outside(word: str) -> bool:
        return not real(workdir / word).is_relative_to(workdir)

    # The first word is the program's name, which may be a path too.
    paths = ([word for word in _WORD.findall(line)[1:] if "/" in word] for line in lines)
    return any(not named or not all(map(is_outside, named)) for named in islice(paths, _MAX_LINES))


def _complaints(finished: Finished) -> str:
    if finished.status:
        return finished.output
    return "\n".join(set(finished.output.splitlines()) - set(finished.stdout.splitlines()))


def denied_git(finished: Finished) -> bool:
    """Whether a sandboxed command was stopped from writing to a `.git`."""
    lines = (line for line in finished.output.splitlines() if ".git/" in line)
    return any(_SIGNS["write"].search(line) or "cannot lock ref" in line for line in lines)


def _lacked_path(finished: Finished, complaints: str, bounds: Bounds, command: str) -> str | None:
    """A hidden file that was printed or named, or a path that is missing only in the sandbox."""
    # `grep KEY .env` finds nothing and says nothing, so a command that failed counts too.
    named = _words(f"{command if finished.status else ''}\n{complaints}")
    named = [word for word in named if has_secret_name(Path(word).name, Path(word).parent.name)]
    signs = (_MISSING, _REFUSED) if write_withheld() else (_MISSING,)
    lines = (line for sign in signs for line in filter(sign.search, complaints.splitlines()))
    missing = _words(_SCRATCH_HOME.sub("~", "\n".join(lines)))
    if not (named or missing or MARK in finished.output):
        return None
    view = View(bounds)
    for path in sorted(view.secrets):
        if notice(grant := view.read_grant(path)).strip() in finished.output:
            return grant
    lacked = (
        *(path for path in _existing(view, named) if path in view.secrets),
        *(
            path
            for path in _existing(view, missing)
            if view.could_show(path) and not view.workdir.is_relative_to(path)
        ),
    )
    return view.read_grant(lacked[0]) if lacked else None


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))[:_MAX_WORDS]


def _existing(view: View, words: list[str]) -> Iterator[Path]:
    paths = (view.workdir / os.path.expanduser(word) for word in words)  # noqa: PTH111
    return (real(path) for path in paths if os.path.exists(path))  # noqa: PTH110
