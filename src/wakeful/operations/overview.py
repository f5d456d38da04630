"""How things stand: what needs a person, what is under way, and the day before and after now."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import Literal

from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.problems import Problem
from wakeful.core.runs import Review, Run, RunState
from wakeful.core.verdict import extras_of
from wakeful.language import _, pgettext
from wakeful.operations.status import MOST_COUNTED, open_problems
from wakeful.site import Site
from wakeful.store.firing import SCHEDULE_FAULTS
from wakeful.store.glance import SpanCount
from wakeful.text.states import state_name
from wakeful.timing import due_between

DAY = timedelta(hours=24)
SPAN = timedelta(minutes=30)
SPANS_A_DAY = DAY // SPAN
MAX_LANES = 12
LOOKED_AT = 100
"""How many of the latest messages are read."""
READ_BACK = (50, 1500)
"""How many of a job's runs are read: a few, and then enough for one a minute."""
GRAVEST_FIRST: tuple[RunState, ...] = (
    *("failed", "interrupted", "missed", "review", "running"),
    *("queued", "done", "cancelled", "skipped"),
)


class Attention(Struct):
    problems: list[Problem]
    """All that are open."""
    reviews: list[tuple[Review, Run]]
    more_reviews: int
    alerts: list[Message]
    """The latest unread one of each job that has no open problem. They are not counted."""

    @property
    def count(self) -> int:
        return len(self.problems) + len(self.reviews) + self.more_reviews


class Result(Struct):
    name: str | None
    run: int | None
    at: datetime
    text: str
    markdown: bool


class Cell(Struct):
    """What a job's runs came to in one span."""

    state: RunState
    run: int
    """The latest run in the gravest state."""
    states: Counter[str]

    @property
    def summary(self) -> str:
        return _summary(self.states)


class Lane(Struct):
    job: Job
    past: dict[int, Cell]
    coming: dict[int, datetime]
    """The first slot in each span."""
    cut: bool
    """Whether it ran too often for the whole day to be read."""

    @property
    def summary(self) -> str:
        states = sum((cell.states for cell in self.past.values()), Counter[str]())
        return _summary(states) or _("No runs")


class Timeline(Struct):
    start: datetime
    lanes: list[Lane]
    more: bool


def needs_attention(site: Site, limit: int = 5) -> Attention:
    """Lists every open problem, and up to `limit` each of reviews and alerts."""
    problems, reviews = open_problems(site), runs_in_review(site, limit)
    alerts: dict[str | None, Message] = {}
    for alert in site.store.glance.unseen_alerts(limit=LOOKED_AT):
        if not any(_tells_of(alert, each) for each in problems):
            alerts.setdefault(alert.name, alert)
    more = count_of(site, "reviews", MOST_COUNTED) - len(reviews)
    return Attention(problems, reviews, max(more, 0), list(alerts.values())[:limit])


def latest_results(site: Site, limit: int) -> list[Result]:
    """The latest of each job, so that a talkative one does not drown the others."""
    found = [
        Result(run.name, run.id, run.finished, run.result, extras_of(run).markdown)
        for run in site.store.glance.confirmed(limit=limit)
        if run.finished and run.result
    ]
    found += (
        Result(message.name, message.run, message.at, message.body, message.extras.markdown)
        for message in site.store.inbox.latest(limit=LOOKED_AT)
        if message.kind in ("result", "notice")
    )
    latest: dict[str | None, Result] = {}
    for result in sorted(found, key=lambda result: result.at, reverse=True):
        latest.setdefault(result.name, result)
    return list(latest.values())[:limit]


def retrying_runs(site: Site, limit: int) -> list[Run]:
    return site.store.glance.retrying(site.clock.now(), limit=limit)


def count_of(site: Site, what: Literal["reviews", "unseen", "queued"], at_most: int) -> int:
    return site.store.glance.count(what, at_most=at_most)


def runs_in_review(site: Site, limit: int) -> list[tuple[Review, Run]]:
    reviews = site.store.reviews.pending(limit=limit)
    runs = site.store.glance.runs([review.run for review in reviews])
    return [(review, runs[review.run]) for review in reviews if review.run in runs]


def make_timeline(site: Site) -> Timeline:
    """Charts two days, with a lane each for the jobs that fail, ran last or are due first."""
    jobs, glance, now = site.store.jobs, site.store.glance, site.clock.now()
    start = now - DAY - timedelta(seconds=now.timestamp() % SPAN.total_seconds())
    lately = glance.lately_run(start, among=2000)
    failed = _first_jobs(site, (seq for seq, state in lately if state in ("failed", "interrupted")))
    ran = _first_jobs(site, (seq for seq, _state in lately))
    soonest = jobs.page(["active"], search=None, limit=MAX_LANES + 1, offset=0)
    due = [job for job in soonest if job.next and job.next <= now + DAY]
    mixed = chain(failed, glance.failing(limit=MAX_LANES + 1), *zip_longest(ran, due))
    chosen = list({job.seq: job for job in mixed if job}.values())
    lanes = [_lane(site, job, start, now) for job in chosen[:MAX_LANES]]
    lanes.sort(key=lambda lane: lane.job.seq)  # Lanes keep their places as jobs fire.
    return Timeline(start, lanes, len(chosen) > MAX_LANES)


def _first_jobs(site: Site, seqs: Iterable[int]) -> list[Job]:
    """One more than there are lanes, in the order given."""
    first = list(dict.fromkeys(seqs))[: MAX_LANES + 1]
    jobs = site.store.jobs.by_seq(first)
    return [jobs[seq] for seq in first if seq in jobs]


def _lane(site: Site, job: Job, start: datetime, now: datetime) -> Lane:
    for among in READ_BACK:
        tallies = site.store.glance.tallies(job, start, SPAN, among=among)
        if not (cut := sum(tally.runs for tally in tallies if tally.span >= 0) == among):
            break
    past: dict[int, Cell] = {}
    for tally in sorted(tallies, key=lambda tally: GRAVEST_FIRST.index(tally.state)):
        for span, slots in _spread(job, tally, start):
            if 0 <= span <= SPANS_A_DAY:
                cell = past.setdefault(span, Cell(tally.state, tally.latest, Counter()))
                cell.states[tally.state] += slots
    return Lane(job, past, _coming(job, start, now), cut)


def _spread(job: Job, tally: SpanCount, start: datetime) -> list[tuple[int, int]]:
    """How many of the slots fell in each span. One record can stand for a whole night's."""
    first, last, schedule = tally.first, tally.last, job.schedule
    if first and last and tally.slots > tally.runs:
        with suppress(*SCHEDULE_FAULTS):
            slot = first if first >= start else schedule.next_after(start - timedelta.resolution)
            spans, reached = list[tuple[int, int]](), None
            while slot and slot <= last:
                span = (slot - start) // SPAN
                end = min(start + (span + 1) * SPAN - timedelta.resolution, last)
                stretch = due_between(schedule, slot, end, keep=1)
                spans.append((span, stretch.count))
                slot, reached = schedule.next_after(end), stretch.latest[-1]
            total = sum(count for _span, count in spans)
            if reached == last and (total == tally.slots or first < start):
                return spans
    return [(tally.span, tally.slots)]  # The job may have had another schedule then.


def _tells_of(alert: Message, problem: Problem) -> bool:
    return alert.name == problem.name or (not alert.name and alert.at == problem.told)


def _summary(states: Counter[str]) -> str:
    return pgettext("list", ", ").join(
        pgettext("count of runs", "{count} {state}").format(count=runs, state=state_name(state))
        for state, runs in states.items()
    )


def _coming(job: Job, start: datetime, now: datetime) -> dict[int, datetime]:
    schedule, found = job.schedule, dict[int, datetime]()
    slot = job.next if job.state == "active" else None
    left = schedule.times and schedule.times - job.fired
    while slot and slot <= now + DAY and left != 0:
        span = (max(slot, now) - start) // SPAN
        found.setdefault(span, slot)
        # A job with few fires left is followed slot by slot, and any other span by span.
        counted = left is not None and left <= READ_BACK[0]
        left = left - 1 if counted and left else None
        end = start + (span + 1) * SPAN - timedelta.resolution
        try:
            slot = schedule.next_after(slot if counted else end) if schedule.recurring else None
        except SCHEDULE_FAULTS:
            break  # The ticker tells the owner.
    return found
