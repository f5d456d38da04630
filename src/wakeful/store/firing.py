"""Turns due times and events into runs. A job moves on in the transaction that records its run."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wakeful.core import slots
from wakeful.core.facts import fact
from wakeful.core.jobs import Job, split_conversation
from wakeful.core.problems import Problem
from wakeful.store.alerts import Alerts
from wakeful.store.conversations import Conversations
from wakeful.store.database import Database, Row
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.readable import ReadableJobs
from wakeful.store.rows import to_instant
from wakeful.store.runs import INSERT, Runs, slot_key, slot_row
from wakeful.store.stopping import Stopping
from wakeful.store.time import Time
from wakeful.timing import Idle

BATCH = 500
"""Enough to share a commit's cost, and few enough that the first runs start without delay."""

SCHEDULE_FAULTS = (LookupError, ValueError, ArithmeticError, NotImplementedError)
"""What a stored schedule raises once its zone or calendar has gone, or its dates run out."""

Fired = list[tuple[Job, slots.Slot]]


class JobFiring:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        time: Time,
        conversations: Conversations,
        inbox: Inbox,
        alerts: Alerts,
        readable: ReadableJobs,
        stopping: Stopping,
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._time = time
        self._conversations = conversations
        self._inbox = inbox
        self._alerts = alerts
        self._readable = readable
        self._stopping = stopping

    def next_due(self) -> datetime | None:
        return to_instant(self.db.value("SELECT min(next_at) FROM jobs WHERE state = 'active'"))

    def fire_due(self, now: datetime) -> Fired:
        due = f"state = 'active' AND next_at <= ? ORDER BY next_at, seq LIMIT {BATCH}"
        jobs = self._readable.where(now, f"{due} {self.db.skip_locked}", now.timestamp())
        return self.fire(jobs, now)

    def fire(self, jobs: Sequence[Job], now: datetime, *, new: bool = False) -> Fired:
        """Fires jobs that are due. Those that are `new` have no runs to look for."""
        if not jobs:
            return []
        in_the_way = {} if new else self._runs.in_the_way([job.seq for job in jobs])
        fired: Fired = []
        rows: list[Row] = []
        unqueued, changed, seconds = [], [], now.timestamp()
        late = any(job.next and now - job.next > slots.GRACE for job in jobs)
        doubted_until = self._time.doubted_until(now) if late else None
        for job in jobs:
            before = job.memory, job.waits_for
            try:
                firing = slots.fire_due(job, in_the_way.get(job.seq, ()), now, doubted_until)
            except SCHEDULE_FAULTS as error:
                self.set_aside(job, error, now)
                changed.append(job)
                continue
            if before != (job.memory, job.waits_for):
                changed.append(job)
            self._make_way(job, firing, now)
            for slot in firing.slots:
                fired.append((job, slot))
                rows.append(slot_row(job, slot, seconds))
            if job.next is None and (job.schedule.recurring or slot.state != "queued"):
                unqueued.append(job.seq)
        self.db.many(INSERT, rows)
        self._jobs.advance(jobs)
        self._jobs.save(changed)
        self._jobs.retire(unqueued)
        return fired

    def trigger(self, job: Job, key: str, data: str | None, now: datetime) -> int:
        """Fires a job for an event, once for each key. Returns the id of that key's run."""
        runs = self._runs
        if earlier := runs.keyed(job, key):
            return earlier.id
        allowed = job.state == "active" and self._allows(job, now, now)
        if job.state != "active":
            firing = slots.Firing([slots.Slot(now, "skipped", fact(f"job_{job.state}"))])
        elif not job.waits_for or not allowed:
            firing = slots.Firing([slots.Slot(now, "skipped", fact("outside_schedule"))])
        else:
            firing = slots.admit(job, runs.in_the_way([job.seq]).get(job.seq, ()), now, now)
        self._make_way(job, firing, now)
        slots.count_fires(job, firing)
        self._jobs.save([job])
        id = runs.record(job, firing.slots[0], now, key=key, data=data)
        assert id is not None
        return id

    def note_speech(self, conversation: str, now: datetime) -> None:
        """Records that a person spoke, and starts again the silence that idle jobs wait for."""
        self._conversations.set_spoke(conversation, now)
        workdir = split_conversation(conversation)[1]
        jobs = self._readable.waiting_for([f"idle:{workdir}"], now)
        for job in jobs:
            assert isinstance(job.schedule.rule, Idle)
            due = now + timedelta(seconds=job.schedule.rule.seconds)
            job.next = due if self._allows(job, due, now) else None
        self._jobs.save(jobs)

    def pass_fired(self, job: Job) -> None:
        """Moves a recurring job's next time past the slots that have their runs already."""
        while job.next and self._runs.keyed(job, slot_key(job.next)):
            job.next = job.schedule.next_after(job.next)

    def _allows(self, job: Job, instant: datetime, now: datetime) -> bool:
        try:
            return job.schedule.allows(instant)
        except SCHEDULE_FAULTS as error:
            self.set_aside(job, error, now)
            return False

    def set_aside(self, job: Job, error: Exception, now: datetime) -> None:
        """Pauses and reports a job whose times cannot be worked out. The caller saves it."""
        job.state = "paused"
        self._runs.hold(job)
        problem = Problem("unschedulable", job.id, job.name, detail=str(error))
        self._alerts.report(problem, job.tz, now, anew=True)

    def _make_way(self, job: Job, firing: slots.Firing, now: datetime) -> None:
        # A slot that has its run already gets no second one to take that run's place.
        if firing.replaces and not self._runs.keyed(job, slot_key(firing.slots[-1].at)):
            for run in self._runs.open(job, lock=True):
                if (run.state, run.phase) != ("review", "execute"):
                    self._stopping.stop(run, "replaced", now)
        for alert in firing.alerts:
            self._inbox.post(alert, now, job=job)
