"""Works out what is wrong now. Alerts, `status`, `doctor` and the page all show this one list."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby

from msgspec.structs import replace

from wakeful.core.jobs import split_conversation
from wakeful.core.messages import INWARD
from wakeful.core.needs import PERSON, lane_of
from wakeful.core.problems import Kind, Problem
from wakeful.core.runs import Run
from wakeful.site import Site
from wakeful.text.items import failures

OVERDUE_AFTER = timedelta(minutes=30)
LONGEST_RUN = timedelta(days=1)
MOST_JOBS = 100
"""Of each kind. It bounds the cost of a look, and the number of alerts."""
MOST_NAMED = 8


def find_problems(site: Site) -> list[Problem]:
    """Reads the store, and changes nothing."""
    return _Search(site).all()


def budget_problem(site: Site) -> Problem | None:
    day = site.today().isoformat()
    spent = site.store.ledger.total("day", day)
    limit = site.settings.daily_limit_reached(spent.tokens, spent.known_usd)
    return Problem("budget", cause=day, detail=limit) if limit else None


class _Search:
    def __init__(self, site: Site) -> None:
        self.site, self.store, self.now = site, site.store, site.clock.now()
        self.alive = self.store.nodes.alive()
        self.nodes = [node for node in self.alive.values() if node.needs]
        self.known = self.store.problems.open()
        self.listeners = self.store.listeners.all()

    def all(self) -> list[Problem]:
        found = [
            *self.stopped(),
            *self.questions(),
            *self.config(),
            *self.channels(),
            *filter(None, [budget_problem(self.site)]),
            *self.waiting(),
            *self.failing(),
            *self.unfinished(),
            *self.sources(),
            *self.set_aside(),
            *self.orphaned(),
        ]
        return [
            replace(problem, since=known.since, told=known.told)
            if (known := self.known.get(problem.key))
            else problem
            for problem in found
        ]

    def stored(self, kind: Kind) -> list[Problem]:
        return [problem for problem in self.known.values() if problem.kind == kind]

    @property
    def firing(self) -> bool:
        return any(node.fires for node in self.nodes)

    def stopped(self) -> Iterator[Problem]:
        store = self.store
        if not self.firing and (
            self.listeners
            or store.claiming.anything_queued()
            or store.jobs.count(["active"], search=None, at_most=1)
        ):
            yield Problem("stopped")

    def config(self) -> Iterator[Problem]:
        """Each config is judged by the processes that read it."""
        own = self.site.config_place
        if own and (fault := self.site.config_fault):
            yield Problem("config", own, detail=fault)
        read = {node.config for node in self.nodes}
        yield from (p for p in self.stored("config") if p.subject != own and p.subject in read)

    def channels(self) -> Iterator[Problem]:
        outbox = self.store.outbox
        known = set(self.site.channels).union(*(node.channels for node in self.nodes))
        defaults = {name for name in self.site.default_channels() if name not in INWARD}
        for name in sorted(known | defaults | set(outbox.channels())):
            if name not in known:
                yield Problem("channel", name, cause="unknown", count=outbox.unsent(name))
            elif problem := self.connection(name):
                yield problem
            elif failure := outbox.outage(name):
                cause = "refused" if failure.for_good else ""
                yield Problem("channel", name, cause=cause, detail=failure.error, at=failure.since)
            elif refused := outbox.refused(name, limit=MOST_JOBS):
                newest = refused[0]
                names = dict.fromkeys(filter(None, (each.message.name for each in refused)))
                yield Problem(
                    "undelivered",
                    name,
                    detail=newest.error or "",
                    count=len(refused),
                    at=newest.message.at,
                    others=tuple(names)[:MOST_NAMED],
                )

    def connection(self, name: str) -> Problem | None:
        """A bot that cannot hear, or that has nobody to hear."""
        standing = self.listeners.get(name)
        connection = self.site.settings.connections.get(name)
        app = (connection.app if connection else "APP",)
        if standing and standing.cause:
            detail = standing.detail or ""
            return Problem("channel", name, cause=standing.cause, detail=detail, others=app)
        expected = standing or (connection and not self.site.embedded)
        if expected and not (standing and self.store.chats.accounts(name)):
            return Problem("channel", name, cause="unpaired", others=app)
        return None

    def waiting(self) -> Iterator[Problem]:
        """One problem for each job whose due work is not being done, with the nearest cause."""
        found: dict[str, Problem] = {}
        if self.firing:  # Or else one problem, that nothing runs, explains them all.
            for problem in (*self.unserved(), *self.stuck(), *self.overdue()):
                found.setdefault(problem.subject, problem)
        return iter(found.values())

    def unserved(self) -> Iterator[Problem]:
        for need in self.store.claiming.queued_needs():
            if lane_of(need) != PERSON and not any(need in node.needs for node in self.nodes):
                runs = self.store.symptoms.waiting(self.now, self.now, limit=MOST_JOBS, need=need)
                yield from (_about("unserved", run, detail=need) for run in runs)

    def stuck(self) -> Iterator[Problem]:
        blocked = set()
        for run, skipped in self.store.symptoms.blocking():
            if self.now - skipped >= OVERDUE_AFTER:
                blocked.add(run.job)
                yield replace(_about("stuck", run, cause=run.state), at=skipped)
        for run in self.store.runs.running():
            if run.job and run.job not in blocked and (problem := self.unending(run)):
                blocked.add(run.job)
                yield problem
        # A job whose every run is too long has one problem, not one for each run.
        for problem in self.stored("stuck"):
            if problem.subject not in blocked and self.still_skips(problem.subject):
                yield replace(problem, cause="")

    def unending(self, run: Run) -> Problem | None:
        if run.started and self.now - run.started >= LONGEST_RUN:
            return replace(_about("stuck", run, cause="long"), at=run.started)
        first = self.store.symptoms.replaced_since(run)
        if first and self.now - first >= OVERDUE_AFTER:
            return replace(_about("stuck", run, cause="replaced"), at=first)
        return None

    def still_skips(self, id: str) -> bool:
        for job in self.store.jobs.with_prefix(id):
            latest, last = self.store.runs.recent(job, limit=2), self.store.runs.last_started(job)
            if job.state != "active" or not last or last.state == "cancelled" or job.spec.review:
                return False
            ended_in_time = latest[0].attempt and latest[0].ended
            return not ended_in_time and not all(run.attempt for run in latest)
        return False

    def overdue(self) -> Iterator[Problem]:
        due_by = self.now - OVERDUE_AFTER
        runs = self.store.symptoms.waiting(due_by, self.now, limit=MOST_JOBS + 1)
        if len(runs) > MOST_JOBS:
            yield Problem("backlog", count=MOST_JOBS, at=min(run.slot for run in runs))
            yield from self.stored("overdue")
            return
        running = self.store.runs.running() if runs else []
        for run in runs:
            if run.retried:
                yield _about("overdue", run, cause="retries", detail=run.error or "")
            elif not run.step and any(other.job == run.job for other in running):
                yield _about("overdue", run, cause="own")
            else:
                yield replace(_about("overdue", run), others=_in_the_way(run, running))

    def failing(self) -> Iterator[Problem]:
        for job in self.store.glance.failing(limit=MOST_JOBS):
            if not (memory := job.memory).failures:
                continue  # Its record is damaged, which is a problem of its own.
            facts = job.state, memory.error or "", memory.failures
            yield Problem("failing", job.id, job.name, *facts, since=memory.failing_since)

    def unfinished(self) -> Iterator[Problem]:
        for run in self.store.symptoms.unfinished(limit=MOST_JOBS):
            yield replace(_about("unfinished", run, detail=run.error or ""), since=run.finished)

    def questions(self) -> Iterator[Problem]:
        for key, door, node, at in self.store.questions.waiting(limit=MOST_JOBS):
            if node in self.alive:
                name = split_conversation(key)[0]
                yield Problem("question", key, cause=door, others=(name,), since=at)

    def sources(self) -> Iterator[Problem]:
        failing = self.store.watches.failing(limit=MOST_JOBS * MOST_NAMED)
        for (id, name), rows in groupby(failing, lambda row: row[:2]):
            troubles = sorted((trouble for *_, trouble in rows), key=lambda each: each.since)
            names = tuple(each.source for each in troubles)
            # Told again for a source that joins them, and not for one that recovers.
            if (known := self.known.get(("source", id))) and set(names) <= set(known.others):
                names = known.others
            at = troubles[0].since
            yield Problem("source", id, name, detail=failures(troubles), at=at, others=names)

    def set_aside(self) -> Iterator[Problem]:
        for problem in self.stored("unschedulable"):
            if any(job.state == "paused" for job in self.store.jobs.with_prefix(problem.subject)):
                yield problem
        damaged = {job.seq for job in self.store.jobs.damaged()}
        yield from (problem for problem in self.stored("damaged") if problem.seq in damaged)

    def orphaned(self) -> Iterator[Problem]:
        for id, name, leader, state in self.store.symptoms.orphans(limit=MOST_JOBS):
            yield Problem("orphaned", id, name, state, others=(leader,) if leader else ())


def next_look(site: Site, now: datetime) -> datetime | None:
    """When time alone can next open a problem, or make one worth telling."""
    store, due_by = site.store, now - OVERDUE_AFTER
    slots = [store.symptoms.first_slot_after(due_by), *(at for _, at in store.symptoms.blocking())]
    instants = [slot + OVERDUE_AFTER for slot in slots if slot and slot > due_by]
    ends = (run.started + LONGEST_RUN for run in store.runs.running() if run.started)
    instants += [end for end in ends if end > now]
    return min(filter(None, [*instants, store.problems.next_due()]), default=None)


def _about(kind: Kind, run: Run, *, cause: str = "", detail: str = "") -> Problem:
    return Problem(kind, run.job or "", run.name or "", cause, detail, at=run.slot, run=run.id)


def _in_the_way(run: Run, running: list[Run]) -> tuple[str, ...]:
    turns = [o for o in running if run.conversation and o.conversation == run.conversation]
    alike = turns or [other for other in running if lane_of(other.need) == lane_of(run.need)]
    return tuple(dict.fromkeys(other.name or "" for other in alike))[:MOST_NAMED]
