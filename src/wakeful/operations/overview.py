"""How things stand: what needs a person, what is under way, and the day before and after now."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import Literal

from msgspec import Struct

from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.problems import Problem
from wakeful.core.runs import Review, Run, RunState
from wakeful.language import _, pgettext
from wakeful.operations.status import open_problems
from wakeful.site import Site
from wakeful.store.firing import SCHEDULE_FAULTS
from wakeful.text.states import state_name

DAY = timedelta(hours=24)
SPAN = timedelta(minutes=30)
SPANS_A_DAY = DAY // SPAN
MAX_LANES = 12
READ_BACK = (50, 1500)
"""How many of a job's runs are read: a few, and then enough for one a minute."""
GRAVEST_FIRST: tuple[RunState, ...] = (
    *("failed", "interrupted", "missed", "review", "running"),
    *("queued", "done", "cancelled", "skipped"),
)


class Attention(Struct):
    reviews: list[tuple[Review, Run]]
    problems: list[Problem]
    alerts: list[Message]
    """Unread, and about none of the problems."""
    more: bool

    @property
    def count(self) -> int:
        return len(self.reviews) + len(self.problems) + len(self.alerts)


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
    """Lists what needs a person: up to `limit` each of reviews, problems and alerts."""
    problems = [problem for problem in open_problems(site) if problem.kind != "stopped"]
    unseen = site.store.glance.unseen_alerts(limit=100)
    alerts = [alert for alert in unseen if not any(_tells_of(alert, each) for each in problems)]
    reviews = runs_in_review(site, limit + 1)
    more = max(len(reviews), len(problems), len(alerts)) > limit
    return Attention(reviews[:limit], problems[:limit], alerts[:limit], more)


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
    ran = jobs.by_seq(glance.lately_run(start, among=2000)[: MAX_LANES + 1]).values()
    soonest = jobs.page(["active"], search=None, limit=MAX_LANES + 1, offset=0)
    due = [job for job in soonest if job.next and job.next <= now + DAY]
    mixed = chain(glance.failing(limit=MAX_LANES // 2), *zip_longest(ran, due))
    chosen = list({job.seq: job for job in mixed if job}.values())
    lanes = [_lane(site, job, start, now) for job in chosen[:MAX_LANES]]
    lanes.sort(key=lambda lane: lane.job.seq)  # Lanes keep their places as jobs fire.
    return Timeline(start, lanes, len(chosen) > MAX_LANES)


def _lane(site: Site, job: Job, start: datetime, now: datetime) -> Lane:
    for among in READ_BACK:
        tallies = site.store.glance.tallies(job, start, SPAN, among=among)
        if not (cut := sum(tally.runs for tally in tallies if tally.span >= 0) == among):
            break
    past: dict[int, Cell] = {}
    for tally in sorted(tallies, key=lambda tally: GRAVEST_FIRST.index(tally.state)):
        if 0 <= tally.span <= SPANS_A_DAY:
            cell = past.setdefault(tally.span, Cell(tally.state, tally.latest, Counter()))
            cell.states[tally.state] = tally.runs
    return Lane(job, past, _coming(job, start, now), cut)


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
