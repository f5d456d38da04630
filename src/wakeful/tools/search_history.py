"""The `search_history` tool: past results and conversations, as far as the caller may read them."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.jobs import Job, split_conversation
from wakeful.core.messages import as_data
from wakeful.core.words import place_of, search_terms
from wakeful.errors import Refused
from wakeful.memory import Forgotten
from wakeful.operations.jobs import find_job
from wakeful.site import Site
from wakeful.store import search
from wakeful.store.search import Passage, Span
from wakeful.timing.past_days import past_day
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Text, Tool, tool
from wakeful.tools.folders import belonging, in_group, may_read, may_read_conversation

MAX_HITS = 8
MAX_CANDIDATES = 40
SHOWN_CHARS = 6000
"""All the hits share them."""
MAX_QUERY_CHARS = 200
MAX_TERMS = 20
MAX_ROWS = 20_000
MAX_READ_CHARS = 10_000_000
"""With `MAX_ROWS`, how much is read of the results, and again of the conversations."""


class Hit(NamedTuple):
    score: int
    at: float
    source: str
    place: int
    text: str
    spoken: bool


def search_tool(site: Site, caller: Caller) -> Tool:
    @tool('search_history(words="rust", job="briefing", day="tuesday")')
    def search_history(words: Text = None, job: Text = None, day: Text = None) -> Answer:
        """Search past job results and conversations.

        Args:
            day: Such as yesterday, tuesday or 2027-03-09.
        """
        if len(words or "") > MAX_QUERY_CHARS:
            raise Refused(f"Give a few words, in {MAX_QUERY_CHARS} characters at most.")
        span, db = _span(site, day) if day else None, site.store.db
        if job:
            sources = [search.results_of(db, _readable_job(site, caller, job), span)]
        else:
            sources = [search.results(db, span), search.turns(db, span)]
        finder = _Finder(site, caller, search_terms(words or "")[:MAX_TERMS], span)
        hits = finder.best(sources)
        return _answer(site, hits, finder.stopped_at)

    return search_history


class _Finder:
    def __init__(self, site: Site, caller: Caller, terms: list[str], span: Span | None) -> None:
        self._site, self._caller, self._terms, self._span = site, caller, terms, span
        self._forgotten = Forgotten(site.home, caller.folder)
        self._source = cache(self._readable_source)
        self.stopped_at: float | None = None
        """The time before which not everything was read."""

    def _hits(self, passages: Iterator[Passage]) -> Iterator[Hit]:
        read, own = 0, self._caller.run
        for count, (at, text, run, job, conversation) in enumerate(passages):
            if count >= MAX_ROWS or (read := read + len(text)) > MAX_READ_CHARS:
                self.stopped_at = max(at, self.stopped_at or 0)
                return
            if (self._span and not self._span[0] <= at < self._span[1]) or (own and own.id == run):
                continue
            places = self._places(text)
            if places is not None and (source := self._source(job, conversation)):
                yield Hit(len(places), at, source, min(places, default=0), text, bool(conversation))

    def best(self, sources: list[Iterator[Passage]]) -> list[Hit]:
        """Taking out what was forgotten is slow, so it is done to the best hits alone."""
        found, kept = (hit for each in sources for hit in self._hits(each)), []
        for hit in heapq.nlargest(MAX_CANDIDATES, found):
            text = self._forgotten.removed_from(hit.text) if hit.spoken else hit.text
            if (places := self._places(text)) is not None:
                kept.append(
                    hit._replace(score=len(places), place=min(places, default=0), text=text)
                )
        return heapq.nlargest(MAX_HITS, kept)

    def _places(self, text: str) -> list[int] | None:
        """Where the terms stand. None unless at least half of them do."""
        plain = text.casefold()
        places = [at for term in self._terms if (at := place_of(term, plain)) >= 0]
        return places if text.strip() and 2 * len(places) >= len(self._terms) else None

    def _readable_source(self, seq: int | None, conversation: str | None) -> str | None:
        site, caller = self._site, self._caller
        if isinstance(conversation, str) and may_read_conversation(site, caller, conversation):
            return f"the conversation {split_conversation(conversation)[0]}"
        job = site.store.jobs.by_seq([seq]).get(seq) if seq else None
        return f"the job {job.name}" if job and may_read(site, caller, job) else None


def _span(site: Site, day: str) -> Span:
    start = datetime.combine(past_day(day, site.today()), time(), ZoneInfo(site.tz))
    return start.timestamp(), (start + timedelta(days=1)).timestamp()


def _readable_job(site: Site, caller: Caller, name: str) -> Job:
    if in_group(site, caller):  # It is not told which other jobs exist.
        with suppress(Refused):
            if may_read(site, caller, job := find_job(site, name)):
                return job
        raise Refused(f'No job "{name[:100]}" was made here.')
    if not may_read(site, caller, job := find_job(site, name)):
        raise Refused(
            f"{job.name} belongs to {belonging(site, caller)}. wait_job asks the person whether "
            "you may read it."
        )
    return job


def _answer(site: Site, hits: list[Hit], stopped_at: float | None) -> Answer:
    def local(at: float) -> datetime:
        return datetime.fromtimestamp(at, UTC).astimezone(ZoneInfo(site.tz))

    parts, views = [], []
    for hit in hits:
        text = _excerpt(site.mask(hit.text), hit.place, SHOWN_CHARS // len(hits))
        heading = f"{local(hit.at):%A %Y-%m-%d %H:%M}, from {hit.source}:"
        parts.append(f"{heading}\n{as_data('the past', text)}")
        views.append({"at": local(hit.at).isoformat(), "source": hit.source, "text": text})
    parts = parts or ["Nothing was found. Try other words, or fewer."]
    if stopped_at:
        parts.append(
            f"The search stopped at {local(stopped_at):%Y-%m-%d %H:%M}. For what is older, give "
            "a job or a day."
        )
    elif len(hits) == MAX_HITS:
        parts.append("There may be more. A job or a day narrows the search.")
    return Answer("\n\n".join(parts), hits=views, complete=stopped_at is None)


def _excerpt(text: str, place: int, room: int) -> str:
    start = max(0, min(place - room // 4, len(text) - room))
    return "…" * (start > 0) + text[start : start + room] + "…" * (start + room < len(text))
