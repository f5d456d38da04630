"""Decides which of the things that a look found are news to a job."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from unicodedata import normalize

from msgspec.structs import replace

from wakeful.core.watches import Finding, Item, Source

REMEMBERED_STORIES = 1000
"""For each source."""


def sift(
    findings: Sequence[Finding], known: Mapping[str, Source], match: str | None
) -> list[Finding]:
    """Leaves out the backlog, what does not match, and what another source has had.

    `known` has every source of the job, by the name that the job has for it.
    """
    if not any(finding.items for finding in findings):
        return list(findings)
    holders: dict[str, set[str]] = {}
    for name, source in known.items():
        for story in source.stories:
            holders.setdefault(story, set()).add(name)
    return [_sifted(finding, holders, match) for finding in findings]


def _sifted(finding: Finding, holders: dict[str, set[str]], match: str | None) -> Finding:
    news, stories = [], dict.fromkeys(finding.after.stories)
    for item in finding.items:
        # One source may have many items with one link, as a status feed does.
        story = item.story and blake2b(item.story.encode(), digest_size=6).hexdigest()
        if story and holders.get(story, set()) - {finding.source}:
            continue
        if not matches(item, match):
            continue
        if story:
            stories[story] = None
            holders.setdefault(story, set()).add(finding.source)
        if not finding.first or item.kind == "calendar":
            news.append(replace(item, story=None))
    after = replace(finding.after, stories=tuple(stories)[-REMEMBERED_STORIES:])
    return replace(finding, after=after, items=news)


def matches(item: Item, match: str | None) -> bool:
    """Whether the item holds the text, or any of those between `|`, whatever their case."""
    if not match or (item.kind == "calendar" and not item.date):  # That tells of broken events.
        return True
    held = _plain(
        [item.title, item.text, item.sender or "", item.location or "", *item.attachments]
    )
    words = [wanted for word in match.split("|") if (wanted := _plain([word]))]
    return any(word in held for word in words or [match])


def _plain(texts: Iterable[str]) -> str:
    return " ".join(normalize("NFKC", " ".join(texts)).casefold().split())
