"""Words what a watch has found, for a person or for a model."""

from collections.abc import Sequence
from datetime import date, datetime

from wakeful.core.jobs import Job
from wakeful.core.watches import Item, Source, Trouble, shown
from wakeful.language import _, joined, ngettext
from wakeful.timing.display import format_date, format_instant, zone_to_show

MOST_NAMED = 5
FOR_PERSON = {"feed": 200, "calendar": 200, "mail": 500, "page": 1500, "folder": 0}
"""How much of an item's text a message shows."""
LINE_CHARS, LINK_CHARS = 700, 2000
"""How much of a heading or a detail is shown, so that one item leaves room for the others."""
MODEL_BYTES = 24_000
"""What the texts of one run's items share. Bytes follow tokens better than characters do."""


def for_person(items: Sequence[Item], tz: str, now: datetime) -> str:
    shown_items = []
    for item in items:
        text = item.text if item.kind == "page" else " ".join(item.text.split())
        lines = [_short(heading(item, tz, now)), _short(text, FOR_PERSON[item.kind])]
        shown_items.append(_block("•", [*lines, *_details(item)]))
    return "\n".join(shown_items)


def for_model(items: Sequence[Item], tz: str, now: datetime) -> str:
    """Numbers the items. Short texts leave their share of the room to the long ones."""
    room, share = MODEL_BYTES, MODEL_BYTES
    sizes = sorted(len(item.text.encode()) for item in items)
    for done, size in enumerate(sizes):
        share = room // (len(sizes) - done)
        if size > share:
            break
        room -= size
    blocks = []
    for number, item in enumerate(items, 1):
        text = item.text.encode()[:share].decode(errors="ignore")
        if len(text) < len(item.text):
            text += f"… [read_item(number={number}) has all {len(item.text):,} characters]"
        lines = [_short(heading(item, tz, now)), *_details(item), _origin(item, tz, now), text]
        blocks.append(_block(f"{number}.", lines))
    return "\n".join(blocks)


def heading(item: Item, tz: str, now: datetime) -> str:
    title = " ".join(item.title.split())
    match item.kind, item.status:
        case "calendar", "moved":
            sentence = _("{title} has moved from {before} to {time}")
        case "calendar", "cancelled":
            sentence = _("{title} ({time}) is cancelled")
        case "calendar", _ if item.date:
            sentence = _("{time}: {title}")
        case "mail", _:
            sentence = _("From {sender}: {title}")
        case "folder", "new":
            sentence = _("New file: {title}")
        case "folder", _:
            sentence = _("Changed file: {title}")
        case _:
            return title or item.source
    if item.kind != "calendar":
        return sentence.format(title=title, sender=" ".join((item.sender or "?").split()))
    before = _moment(item.before, tz, now) if item.before else ""
    return sentence.format(title=title, before=before, time=_span(item, tz, now))


def remarks(
    job: Job,
    left: int,
    troubles: Sequence[Trouble] = (),
    crowded: Sequence[str] = (),
    gone: Sequence[Item] = (),
) -> str:
    """Says what a run with items has not been given."""
    lines = [failures(troubles)] if troubles else []
    if left and (job.next or job.waits_for):
        sentence = ngettext(
            "{count:,} more item did not fit, and waits for the next run.",
            "{count:,} more items did not fit, and wait for the next run.",
            left,
        )
        lines.append(sentence.format(count=left))
    elif left:
        sentence = ngettext(
            "{count:,} more item did not fit. To get it: {command}",
            "{count:,} more items did not fit. To get them: {command}",
            left,
        )
        lines.append(sentence.format(count=left, command=job.command("run")))
    if gone:
        lines.append(_("These files are no longer there: {names}").format(names=names(gone)))
    sentence = _("{source} was not checked, because so many of its items are waiting.")
    return "\n".join(lines + [sentence.format(source=shown(name)) for name in crowded[:MOST_NAMED]])


def names(items: Sequence[Item]) -> str:
    return _some([item.title for item in items])


def damaged(job: Job, sources: Sequence[str]) -> str:
    sentence = _(
        "What {name} remembered of {sources} was damaged, so it has started afresh. Whatever was "
        "new there since it was last checked may have been missed."
    )
    return sentence.format(name=job.name, sources=_some([shown(name) for name in sources]))


def _some(names: Sequence[str]) -> str:
    """On one line, whatever a stranger has put in a name."""
    return " ".join(", ".join(names[:MOST_NAMED]).split()) + "…" * (len(names) > MOST_NAMED)


def failures(troubles: Sequence[Trouble]) -> str:
    sentence = _("Could not check {source}. {cause}")
    lines = [sentence.format(source=t.source, cause=t.error) for t in troubles[:MOST_NAMED]]
    if (rest := len(troubles) - MOST_NAMED) > 0:
        more = ngettext("Nor {count} other source.", "Nor {count} other sources.", rest)
        lines.append(more.format(count=rest))
    return "\n".join(lines)


def sight(name: str, source: Source) -> list[str]:
    """Says what a first look saw."""
    seen = source.sight
    match source.kind:
        case "feed":
            sentence = ngettext(
                "{source} is a feed with {count:,} entry.",
                "{source} is a feed with {count:,} entries.",
                seen.count,
            )
        case "calendar":
            sentence = ngettext(
                "{source} is a calendar with {count:,} event.",
                "{source} is a calendar with {count:,} events.",
                seen.count,
            )
        case "mail":
            sentence = ngettext(
                "{source} holds {count:,} message.",
                "{source} holds {count:,} messages.",
                seen.count,
            )
        case "folder":
            sentence = ngettext(
                "{source} has {count:,} file.", "{source} has {count:,} files.", seen.count
            )
        case _:
            sentence = _("{source} reads: {sample}")
    if seen.sample and source.kind != "page":
        calendar = source.kind == "calendar"
        sentence = joined([sentence, _("Next: {sample}") if calendar else _("Latest: {sample}")])
    lines = [sentence.format(source=shown(name), count=seen.count, sample=seen.sample)]
    if seen.feeds and not source.select:
        offer = _("That page offers a feed, which is better to watch: {feeds}")
        lines.append(offer.format(feeds=", ".join(seen.feeds)))
    return lines


def peeked(name: str, source: Source, items: Sequence[Item], tz: str, now: datetime) -> str:
    lines = sight(name, source)
    if source.kind == "page":
        return "\n".join([*(item.text for item in items), *lines[1:]]) or _("It does not match.")
    return "\n".join([*lines, for_person(items, tz, now)]).rstrip()


def _block(mark: str, lines: Sequence[str]) -> str:
    """Every later line is indented, so that a stranger's text cannot pass for another item."""
    return f"{mark} " + "\n  ".join(line for text in lines for line in text.splitlines() if line)


def _details(item: Item) -> list[str]:
    lines = []
    if item.location:
        lines.append(_("Place: {place}").format(place=item.location))
    if item.attachments:
        lines.append(_("Attached: {names}").format(names=", ".join(item.attachments)))
    return [*map(_short, lines), _short(item.link or "", LINK_CHARS)]


def _short(text: str, limit: int = LINE_CHARS) -> str:
    return text if len(text) <= limit else f"{text[:limit].rstrip()}…"


def _origin(item: Item, tz: str, now: datetime) -> str:
    when = _moment(item.date, tz, now) if item.date and item.kind != "calendar" else None
    return f"({', '.join(filter(None, (item.path or item.source, when)))})"


def _span(item: Item, tz: str, now: datetime) -> str:
    start, end = item.date or "", item.end or ""
    first = _moment(start, tz, now)
    if end in ("", start):
        return first if "T" in start else _("{day}, all day").format(day=first)
    last = _moment(end, tz, now)
    return f"{first}-{last.split()[-1]}" if end[:10] == start[:10] else f"{first} - {last}"


def _moment(iso: str, tz: str, now: datetime) -> str:
    try:
        if "T" not in iso:
            day = date.fromisoformat(iso)
            return format_date(day, year=day.year != now.year)
        at = datetime.fromisoformat(iso).replace(second=0, microsecond=0)
        return format_instant(at.replace(tzinfo=at.tzinfo or zone_to_show(tz)), tz, now=now)
    except (ValueError, OverflowError):
        return iso
