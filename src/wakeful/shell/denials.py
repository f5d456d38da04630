"""Tells from a sandboxed command's errors which grant it lacked."""

import re

from wakeful.shell.bounds import Bounds
from wakeful.shell.output import Finished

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


def denied_grant(finished: Finished, bounds: Bounds | None) -> str | None:
    """The grant whose lack a sandboxed command ran into, as far as its output shows.

    A pipeline or `|| true` can hide a failure, so after success its standard error still counts.
    What it printed on standard output does not: that may be a log that it was asked to read.
    """
    if bounds is None:
        return None
    complaints = finished.output
    if finished.status == 0:
        complaints = "\n".join(set(complaints.splitlines()) - set(finished.stdout.splitlines()))
    for grant, held in (("write", bounds.write), ("net", bounds.net)):
        if not held and _SIGNS[grant].search(complaints):
            return grant
    return None
