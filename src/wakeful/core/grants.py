"""What a job may do beyond reading its workdir."""

from collections.abc import Iterable

from wakeful.errors import Refused

Grants = tuple[str, ...]

_PLAIN = {
    "write": "change files in its workdir",
    "net": "use the network",
    "host": "run any command outside the sandbox, as you",
}
_NAMED = {"command": "run `{}` outside the sandbox", "mcp": "use the MCP server {}"}


def parse_grants(texts: Iterable[str]) -> Grants:
    """Checks grants as people type them, and returns them in one spelling and order."""
    grants = set()
    for text in texts:
        kind, _, subject = (part.strip() for part in text.partition(":"))
        kind = kind.lower()
        if kind in _NAMED and subject:
            grants.add(f"{kind}:{subject}")
        elif not subject and (words := set(kind.replace(",", " ").split())) <= {*_PLAIN, "none"}:
            grants |= words - {"none"}
        else:
            raise Refused(
                f'"{text}" is not a grant. Use write, net, host, "command:TEXT" or "mcp:NAME".'
            )
    return tuple(sorted(grants))


def holds(grants: Grants, wanted: str) -> bool:
    """`host` covers whatever a command could do anyway; a server's keys are not among that."""
    return wanted in grants or ("host" in grants and not wanted.startswith("mcp:"))


def presented(grants: Grants) -> Grants:
    """Grants as a person must see them. Who can write can change what a named command does."""
    if "write" in grants and any(grant.startswith("command:") for grant in grants):
        grants = (*grants, "host")
    if "host" in grants:
        return ("host", *(grant for grant in grants if grant.startswith("mcp:")))
    return grants


def describe_grants(grants: Grants) -> str:
    """Completes the sentence "It may …"."""
    if not grants:
        return "only read its workdir, with no network"
    return "; ".join(
        f"{_meaning(grant)} ({grant.partition(':')[0]})" for grant in presented(grants)
    )


def describe_limits(grants: Grants) -> str:
    """Completes the sentence "It may not …". Empty when nothing is withheld."""
    withheld = [_PLAIN[grant] for grant in ("write", "net") if not holds(presented(grants), grant)]
    return " or ".join(withheld)


def _meaning(grant: str) -> str:
    kind, _, subject = grant.partition(":")
    return _PLAIN.get(grant) or _NAMED[kind].format(subject)
