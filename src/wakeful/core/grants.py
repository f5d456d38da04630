"""What a job may do beyond reading its workdir."""

import posixpath
import re
from collections.abc import Callable, Iterable

from wakeful.errors import Refused
from wakeful.language import N_, _, pgettext
from wakeful.timing.display import alternatives

Grants = tuple[str, ...]

_PLAIN = {
    "write": N_("change files in its workdir"),
    "net": N_("use the network"),
    "host": N_("run any command outside the sandbox, as you"),
}
_BEYOND_HOST = ("mcp:", "env:", "net:")
"""What `host` does not bring: wakeful's own keys and variables, and `fetch` to private hosts."""


def parse_grants(texts: Iterable[str]) -> Grants:
    """Checks grants as people type them, and returns them in one spelling and order."""
    grants = set()
    for text in texts:
        kind, colon, subject = (part.strip() for part in text.partition(":"))
        kind = kind.lower()
        if kind in _SUBJECTS and subject:
            grants.add(f"{kind}:{_SUBJECTS[kind](subject)}")
        elif not colon and (words := set(kind.replace(",", " ").split())) <= {
            *_PLAIN,
            "none",
        }:
            grants |= words - {"none"}
        else:
            raise Refused(
                _(
                    '"{text}" is not a grant. Use write, net, host, read:PATH, env:NAME, '
                    'net:HOST, "command:TEXT", mcp:NAME or mcp:NAME:TOOL.'
                ).format(text=text)
            )
    return tuple(sorted(grants))


def holds(grants: Grants, wanted: str) -> bool:
    """`host` covers whatever a command could do anyway, and a server covers each of its tools."""
    if wanted in grants:
        return True
    if wanted.startswith("mcp:"):
        return f"mcp:{wanted.split(':')[1]}" in grants
    return "host" in grants and not wanted.startswith(_BEYOND_HOST)


def subjects(grants: Grants, kind: str) -> list[str]:
    """What the grants of one kind name: the paths of `read`, the variables of `env`."""
    return [grant.removeprefix(f"{kind}:") for grant in grants if grant.startswith(f"{kind}:")]


def presented(grants: Grants) -> Grants:
    """Grants as a person must see them. Who can write can change what a named command does."""
    if "write" in grants and subjects(grants, "command"):
        grants = (*grants, "host")
    if "host" in grants:
        return ("host", *(grant for grant in grants if grant.startswith(_BEYOND_HOST)))
    return grants


def describe_grants(grants: Grants) -> str:
    """Completes the sentence "It may …"."""
    if not grants:
        return _("only read its workdir, with no network")
    form = pgettext("grant", "{meaning} ({kind})")
    return pgettext("grant", "; ").join(
        form.format(meaning=_meaning(grant), kind=grant.partition(":")[0])
        for grant in presented(grants)
    )


def describe_limits(grants: Grants) -> str:
    """Completes the sentence "It may not …". Empty when nothing is withheld."""
    withheld = {
        name: _(_PLAIN[name]) for name in ("write", "net") if not holds(presented(grants), name)
    }
    if "net" in withheld and subjects(grants, "net"):
        withheld["net"] = _("use the network otherwise")
    return alternatives(withheld.values()) if withheld else ""


def _meaning(grant: str) -> str:
    kind, subject = grant.partition(":")[::2]
    server, tool = subject.partition(":")[::2]
    mcp = (
        _("use the tool {tool} of the MCP server {server}")
        if tool
        else _("use the MCP server {server}")
    )
    named = {
        "command": _("run `{subject}` outside the sandbox").format(subject=subject),
        "read": _("read {subject}").format(subject=subject),
        "env": _("have the variable {subject} in its commands").format(subject=subject),
        "net": _("fetch pages from {subject}").format(subject=subject),
        "mcp": mcp.format(tool=tool, server=server),
    }
    return named[kind] if subject else _(_PLAIN[kind])


def _host(text: str) -> str:
    """A host with any port. A pasted address stands for its host."""
    from urllib.parse import urlsplit

    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = (url.hostname or "").rstrip(".").encode("idna").decode(), url.port
    except ValueError:
        host, port = "", None
    if not re.fullmatch(r"[a-z0-9_.:-]+", host):
        raise Refused(
            _('"net:{text}" names no host. Give one exact host, as in net:example.org.').format(
                text=text
            )
        )
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name := text.removeprefix("$")):
        # What follows an equals sign would be the secret itself.
        raise Refused(
            _("env: takes the name of one variable, with no value, as in env:PGPASSWORD.")
        )
    return name


def _server(text: str) -> str:
    server, colon, tool = (part.strip() for part in text.partition(":"))
    if not server or (colon and not tool):
        raise Refused(
            _('"mcp:{text}" is not a grant. Write mcp:NAME or mcp:NAME:TOOL.').format(text=text)
        )
    return f"{server}{colon}{tool}"


_SUBJECTS: dict[str, Callable[[str], str]] = {
    "command": str,
    "read": posixpath.normpath,
    "env": _variable,
    "net": _host,
    "mcp": _server,
}
