"""Puts back what a clock that was ahead brought forward, once it has stepped back."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.core.jobs import LIVE, Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Run
from wakeful.core.slots import passed_over
from wakeful.store.database import Database
from wakeful.store.firing import SCHEDULE_FAULTS, JobFiring
from wakeful.store.inbox import Inbox
from wakeful.store.jobs import Jobs
from wakeful.store.problems import Problems
from wakeful.store.pruning import Pruning
from wakeful.store.readable import ReadableJobs
from wakeful.store.rows import cause_columns, to_seconds
from wakeful.store.runs import Runs, slot_key
from wakeful.store.time import LEAP, Time
from wakeful.text.downtime import clock_went_back
from wakeful.timing import Every, Idle, due_between

DAY = timedelta(days=1)
OFTEN = 12
"""A job with this many slots a day keeps a pace. One with fewer keeps to times of day."""


class Rewinding:
    def __init__(
        self,
        db: Database,
        problems: Problems,
        jobs: Jobs,
        runs: Runs,
        time: Time,
        pruning: Pruning,
        inbox: Inbox,
        readable: ReadableJobs,
        firing: JobFiring,
    ) -> None:
        self.db = db
        self._problems = problems
        self._jobs = jobs
        self._runs = runs
        self._time = time
        self._pruning = pruning
        self._inbox = inbox
        self._readable = readable
        self._firing = firing

    def note_time(self, now: datetime, expected: datetime | None) -> None:
        """Records the time, and rewinds if the clock has stepped back."""
        if (step := self._time.record(now, expected)) is not None:
            self._rewind(step, now)

    def _rewind(self, step: timedelta, now: datetime) -> None:
        ran_early = dict[str, None]()
        early: dict[int, list[Run]] = {}
        for id, key in self.db.rows(
            "SELECT id, key FROM runs WHERE coalesce(last_slot, slot) > ? AND job IS NOT NULL",
            now.timestamp(),
        ):
            run = self._runs.get(id)
            if run and run.job_seq and key.removeprefix("missed:") == slot_key(run.slot):
                early.setdefault(run.job_seq, []).append(run)
        ended = [
            job
            for seq in early
            for job in self._readable.where(now, "seq = ? AND state = 'done'", seq)
        ]
        for job in (*self._readable.each_live(now), *ended):
            try:
                if self._rewind_job(job, early.get(job.seq, []), now):
                    ran_early[job.name] = None
            except SCHEDULE_FAULTS as error:
                self._firing.set_aside(job, error, now)
            self._jobs.save([job])
        self.db.execute("UPDATE runs SET due = 0 WHERE state = 'queued' AND due > 0")
        self.db.execute("UPDATE deliveries SET due = NULL WHERE state = 'pending'")
        self._time.forget_leap()
        self._problems.restart(now)
        self._inbox.post(Draft("alert", clock_went_back(step, [*ran_early])), now)

    def _rewind_job(self, job: Job, early: list[Run], now: datetime) -> bool:
        """Puts a job's times back. Returns whether work done early will not be done again."""
        job.memory, schedule = replace(job.memory, resting_until=None), job.schedule
        if job.memory.repeats:
            soon = now + timedelta(seconds=job.spec.nag or 0)
            repeats = (
                each if each.snoozed else replace(each, due=min(each.due, soon))
                for each in job.memory.repeats
            )
            job.memory = replace(job.memory, repeats=tuple(repeats))
        if job.waits_for:
            if job.next and isinstance(schedule.rule, Idle):
                job.next = now + timedelta(seconds=schedule.rule.seconds)
            return False
        if not schedule.recurring and (not early or job.created > now or job.next):
            return False  # One that was added by the wrong clock kept its distance in time.
        if job.state not in LIVE and self._jobs.live(job.name):
            return False
        unstarted = [run for run in early if not run.attempt and run.state != "cancelled"]
        # If it went on running by the wrong clock, it has nothing to make up for.
        makes_up = unstarted == early and job.state != "paused"
        begun = [run for run in unstarted if run.slot <= now and not makes_up]
        for run in begun:
            self._cut_short(job, run, now)
        self._pruning.forget([run.id for run in unstarted if run not in begun])
        job.fired -= sum(run.state == "queued" for run in unstarted if not job.counts_passes)
        kept = [run for run in early if run not in unstarted]
        for run in list(kept):
            far = schedule.recurring and run.slot - now > LEAP
            if run.attempt and (far or _repeats(job, now)):
                self.db.execute("UPDATE runs SET key = ? WHERE id = ?", f"early:{run.id}", run.id)
                job.fired -= not schedule.recurring
                kept.remove(run)
        if not schedule.recurring:
            job.next = None if kept else early[0].slot
        elif not (schedule.times and job.fired >= schedule.times):
            lost = [run.slot for run in unstarted if run not in begun] if unstarted == early else []
            due = [*lost, job.next, schedule.next_after(now)]
            job.next = min(filter(None, due), default=None)
            self._firing.pass_fired(job)
        if job.state == "done" and job.next:
            job.state = "active"
        return any(run.attempt for run in kept)

    def _cut_short(self, job: Job, run: Run, now: datetime) -> None:
        """Keeps, of a record of several slots, those whose time has really passed."""
        past = passed_over(job, run.slot, now, run.state, "passed")
        self.db.execute(
            "UPDATE runs SET count = ?, last_slot = ?, reason = ?, reason_values = ? WHERE id = ?",
            *(past.count, to_seconds(past.last), *cause_columns(past.reason), run.id),
        )


def _repeats(job: Job, now: datetime) -> bool:
    """Whether a slot that ran early runs again when its time really comes."""
    schedule = job.schedule
    if not schedule.recurring:
        return job.spec.action == "say"  # An early reminder is no use, and a second does no harm.
    if isinstance(schedule.rule, Every):
        return schedule.rule.seconds < DAY.total_seconds()
    first = schedule.next_after(now)
    return bool(first and due_between(schedule, first, first + DAY, keep=1).count > OFTEN)
