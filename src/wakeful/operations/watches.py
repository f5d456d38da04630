"""Takes the first look at a job's sources, and shows what a watch would see."""

import os
from collections.abc import Coroutine, Sequence
from contextvars import copy_context
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from wakeful.core.jobs import Job, Spec
from wakeful.core.options import refused
from wakeful.core.sifting import matches
from wakeful.core.watches import Finding, Item, Source, item_without, keys_in, places_of
from wakeful.errors import Refused
from wakeful.language import _, ngettext, option_name
from wakeful.operations.drafts import build_job
from wakeful.operations.options import normalise
from wakeful.site import Site
from wakeful.text import items as words

T = TypeVar("T")

WEEK = timedelta(days=7)


class Peek(NamedTuple):
    name: str
    source: Source
    items: list[Item]


def first_looks(site: Site, jobs: Sequence[tuple[Job, Job | None]]) -> list[list[Finding]]:
    """Looks at what each job watches and its old definition did not. Refuses if any look fails.

    It may take many seconds, so call it before the transaction that stores the jobs.
    """
    week = WEEK.total_seconds()
    ahead = [(replace(job, spec=replace(job.spec, lead=week), next=None), old) for job, old in jobs]
    return [list(map(_without_events, findings)) for findings in _looks(site, ahead)]


def _without_events(finding: Finding) -> Finding:
    """Events are no backlog. Each run finds those that it is to pass on."""
    if finding.after.kind != "calendar":
        return finding
    return replace(finding, after=Source(kind="calendar", sight=finding.after.sight), items=[])


def _looks(site: Site, jobs: Sequence[tuple[Job, Job | None]]) -> list[list[Finding]]:
    wanted = [_unseen(site, job, old) for job, old in jobs]
    if not any(names for names, _known in wanted):
        return [[] for _job in jobs]
    from asyncio import gather

    from wakeful.watches.looking import look_for

    async def look() -> list[list[Finding]]:
        pairs, now = zip(jobs, wanted, strict=True), site.clock.now()
        return await gather(*(look_for(job, *asked, site, now) for (job, _old), asked in pairs))

    found = _wait_for(look())
    for (job, _old), (_names, known), findings in zip(jobs, wanted, found, strict=True):
        if troubles := [each.after.trouble for each in findings if each.after.trouble]:
            named = f"{job.name}: " if len(jobs) > 1 else ""
            raise Refused(named + words.failures(troubles)).about("watch")
        _check_kinds(job.spec, known | {each.source: each.after for each in findings})
    return found


def first_look(site: Site, job: Job, old: Job | None = None) -> list[Finding]:
    return first_looks(site, [(job, old)])[0] if job.spec.watch else []


def peek(
    site: Site,
    source: str | os.PathLike[str],
    *,
    select: str | None = None,
    match: str | None = None,
    lead: str | float | timedelta | None = None,
    workdir: str | os.PathLike[str] | None = None,
) -> Peek:
    """What a source holds now. A calendar shows the coming week, or `lead`. Nothing is stored."""
    options = {"watch": [source], "select": select, "match": match, "workdir": workdir}
    values = normalise({"when": "now", "say": "…", "lead": lead or WEEK, **options})
    if not values["watch"]:
        raise Refused(_("Name a source: an address, a file, a folder, or mail:NAME."))
    job = build_job(site, values, "person", (), site.clock.now())
    ((found,),) = _looks(site, [(job, None)])
    keys = keys_in([found.source])
    items = [item_without(keys, item) for item in found.items if matches(item, job.spec.match)]
    return Peek(found.source, found.after, items)


def watch_lines(site: Site, job: Job) -> list[str]:
    """The receipt's lines: what the first look saw, and what is wrong or waiting now."""
    if not job.spec.watch:
        return []
    known = site.store.watches.sources(job)
    seen = [(name, source) for name, source in known.items() if source.kind]
    lines = [line for each in seen[: words.MOST_NAMED] for line in words.sight(*each)]
    if (rest := len(seen) - words.MOST_NAMED) > 0:
        others = ngettext("And {count} other source.", "And {count} other sources.", rest)
        lines.append(others.format(count=rest))
    if lines:
        lines = [_("What is there now:"), *(f"  {line}" for line in lines)]
    if troubles := [source.trouble for source in known.values() if source.trouble]:
        lines += words.failures(troubles).splitlines()
    if count := sum(site.store.watches.waiting(job).values()):
        sentence = ngettext(
            "{count:,} item is waiting for a run to succeed with it.",
            "{count:,} items are waiting for a run to succeed with them.",
            count,
        )
        lines.append(sentence.format(count=count))
    return lines


def _unseen(site: Site, job: Job, old: Job | None) -> tuple[list[str], dict[str, Source]]:
    """The sources that need a first look, and what is known of the job's sources."""
    if job.spec.watch and job.spec.routine not in (None, "heartbeat"):  # It would not show them.
        sentence = _("{name} cannot watch anything. Add another job, with --watch.")
        raise Refused(sentence.format(name=job.name))
    if not (old and job.spec.watch):
        return list(job.spec.watch), {}
    known, select = site.store.watches.sources(job), job.spec.select
    names = [
        name
        for name in places_of(job.spec.watch, job.spec.workdir)
        if (source := known.get(name)) is None
        or (source.kind == "page" and source.select != select)
    ]
    return names, known


def _check_kinds(spec: Spec, sources: dict[str, Source]) -> None:
    if spec.select and all(source.kind != "page" for source in sources.values()):
        sentence = _("{key} picks a part of a page or of JSON. To filter items, use {match}.")
        raise refused("select", sentence, match=option_name("match"))


def _wait_for(work: Coroutine[Any, Any, T]) -> T:
    """On a thread of its own, because the caller's may be running an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(copy_context().run, asyncio.run, work).result()
    finally:
        thread.shutdown(wait=False)
