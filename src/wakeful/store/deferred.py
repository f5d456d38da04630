"""Does what was set for later, apart from firing: ends pauses, repeats messages, records skips."""

from datetime import datetime

from msgspec.structs import replace

from wakeful.core import overrides, repeats
from wakeful.core.facts import Fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Run
from wakeful.core.slots import passed_over
from wakeful.store.database import Database
from wakeful.store.firing import BATCH, SCHEDULE_FAULTS, JobFiring
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.readable import ReadableJobs
from wakeful.store.rows import to_instant
from wakeful.store.runs import Runs, slot_key
from wakeful.timing import Idle
from wakeful.timing.zones import TICK


class Deferred:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        inbox: Inbox,
        readable: ReadableJobs,
        firing: JobFiring,
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._inbox = inbox
        self._readable = readable
        self._firing = firing

    def next_due(self) -> datetime | None:
        sql = "SELECT min(deferred_at) FROM jobs WHERE deferred_at IS NOT NULL"
        return to_instant(self.db.value(sql))

    def do_due(self, now: datetime, quiet_until: repeats.QuietUntil) -> None:
        due = f"deferred_at <= ? ORDER BY deferred_at LIMIT {BATCH} {self.db.for_update}"
        seqs = self.db.integers(f"SELECT seq FROM jobs WHERE {due}", now.timestamp())
        for seq in seqs:
            # A damaged job is set aside, and must not stay due.
            self.db.execute("UPDATE jobs SET deferred_at = NULL WHERE seq = ?", seq)
            for job in self._readable.where(now, "seq = ?", seq):
                self._do(job, now, quiet_until)

    def resume(self, job: Job, at: datetime, now: datetime) -> None:
        """Slots before `at` are on record as skipped. A one-off runs late. The caller saves it."""
        first = job.next
        if job.state == "paused" and first and first <= at and job.schedule.recurring:
            following = job.schedule.next_after(at)
            if not isinstance(job.schedule.rule, Idle):
                self._runs.record(job, passed_over(job, first, at, "skipped", "while_paused"), now)
            job.next = following
        job.state = "active"
        job.memory = replace(job.memory, resting_until=None, failing_since=None, paused_until=None)
        self._runs.release(job)

    def delayed_run(self, job: Job, now: datetime) -> Run | None:
        """The run that is waiting out its random delay. To its owner, that is the next one."""
        for run in self._runs.open(job, lock=True) if job.spec.jitter else ():
            waits = run.state == "queued" and (run.due is None or run.due > now)
            if waits and run.cause == Fact("jitter") and not run.attempt:
                return run
        return None

    def end_delay(self, run: Run, now: datetime) -> None:
        self.db.execute("UPDATE runs SET due = ? WHERE id = ?", now.timestamp(), run.id)

    def _on_its_way(self, run: int) -> bool:
        """Whether the run's last message is waiting to be sent, and no channel has taken it."""
        sql = """SELECT state FROM deliveries WHERE message =
                   (SELECT max(id + 0) FROM messages WHERE run = ? AND kind <> 'alert')"""
        states = {state for (state,) in self.db.rows(sql, run)}
        return "pending" in states and "sent" not in states

    def _do(self, job: Job, now: datetime, quiet_until: repeats.QuietUntil) -> None:
        if job.state == "paused" and (until := job.memory.paused_until) and until <= now:
            try:
                self.resume(job, until - TICK, now)
            except SCHEDULE_FAULTS as error:
                job.memory = replace(job.memory, paused_until=None)
                self._firing.set_aside(job, error, now)
        for slot in overrides.take_passed(job, now):
            self._runs.record(job, slot, now, key=f"skipped:{slot_key(slot.at)}")
        if job.state != "paused":
            sent, unconfirmed = repeats.take_due(job, now, quiet_until, self._on_its_way)
            for run, draft in sent:
                self._inbox.post(draft, now, job=job, run=self._runs.get(run))
            for run in unconfirmed:
                self._runs.explain(run, Fact("unconfirmed"))
                note = Draft("alert", Fact("unconfirmed", {"name": job.name}), send=False)
                self._inbox.post(note, now, job=job, run=self._runs.get(run))
        self._jobs.reschedule(job)
        self._jobs.retire([job.seq])
