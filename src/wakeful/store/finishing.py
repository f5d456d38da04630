"""Ends attempts. A run's end, its messages and whatever follows it are one transaction."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from wakeful.core.facts import fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft, Extras, clip
from wakeful.core.runs import KEPT_RESULT_CHARS, Incident, Outcome, Run, check_move
from wakeful.core.slots import count_runs
from wakeful.core.verdict import conclude
from wakeful.language import speaking
from wakeful.store.chats import Chats
from wakeful.store.database import Database, Row, marks
from wakeful.store.envelopes import Envelopes
from wakeful.store.firing import JobFiring
from wakeful.store.inbox import Inbox, Post
from wakeful.store.jobs import Jobs
from wakeful.store.readable import ReadableJobs
from wakeful.store.reviews import Reviews
from wakeful.store.rows import READY, cause_columns, to_seconds
from wakeful.store.runs import Runs
from wakeful.store.stopping import QueueSequel
from wakeful.store.watches import Watches
from wakeful.text.chats import turn_reply
from wakeful.text.reasons import reason_text

Ending = tuple[Run, Outcome]


class Finishing:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        envelopes: Envelopes,
        inbox: Inbox,
        chats: Chats,
        reviews: Reviews,
        readable: ReadableJobs,
        firing: JobFiring,
        watches: Watches,
        queue_sequel: QueueSequel,
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._envelopes = envelopes
        self._inbox = inbox
        self._chats = chats
        self._reviews = reviews
        self._readable = readable
        self._firing = firing
        self._watches = watches
        self._queue_sequel = queue_sequel

    def finish(self, endings: Sequence[Ending], now: datetime) -> list[Run]:
        """Ends attempts, and returns the updated runs. One that has lost its run is refused."""
        if not endings:
            return []
        ids = [run.id for run, _ in endings]
        jobs = self._readable.of_runs([run for run, _ in endings], now, lock=True)
        owners = {
            (id, attempt): stop
            for id, state, attempt, stop in self.db.rows(
                f"SELECT id, state, attempt, stop FROM runs WHERE id IN ({marks(ids)}) "
                + self.db.for_update,
                *ids,
            )
            if state == "running"
        }
        rows: list[Row] = []
        moved: list[tuple[Job | None, Run]] = []
        posts: list[Post] = []
        changed, seconds = [], now.timestamp()
        for run, outcome in endings:
            if (run.id, run.attempt) not in owners:
                continue
            run = replace(run)  # The caller tries again with its own if this transaction fails.
            run.stop = owners.pop((run.id, run.attempt))
            job = jobs.get(run.job_seq or 0)
            verdict = conclude(job, run, outcome, now)
            check_move("running", verdict.state)
            run.state, run.due = verdict.state, verdict.due
            run.reason = reason_text(run.cause) if run.cause else None
            due = finished = None
            if run.ended:
                run.finished, finished = now, seconds
            elif job and run.state == "review":
                due = to_seconds(self._reviews.ask(job, run, now, files=outcome.files))
            elif job and job.state != "paused":
                due = to_seconds(run.due, READY)
            rows.append(
                (
                    *(run.state, run.result, run.error, *cause_columns(run.cause), run.input),
                    *(run.retried, run.crashes, due, finished, run.id),
                )
            )
            moved.append((job, run))
            if incidents := (*outcome.incidents, *_replaced_attempt(run, now)):
                self._runs.note(run, *incidents)
            if job is None:
                self._reply(run, now)
            counted = job and job.counts_passes and self._count_pass(job, run, outcome, now)
            if job and (verdict.job_changed or counted):
                changed.append(job)
            for draft in verdict.messages:
                posts.append((draft, job, run))
        self._inbox.post_all(posts, now)
        self.db.many(
            """UPDATE runs SET state = ?, result = ?, error = ?, reason = ?, reason_values = ?,
                               input = ?, retried = ?, crashes = ?, due = ?, finished = ?
               WHERE id = ?""",
            rows,
        )
        self._jobs.save(changed)
        for job, run in moved:
            if job and run.state == "queued":
                self._runs.route(job, [run])
        self.follow([(job, run) for job, run in moved if job and run.finished], now)
        return [run for _, run in moved]

    def _reply(self, run: Run, now: datetime) -> None:
        """Sends the end of a person's turn by its envelope's channel, if it names one."""
        envelope = self._envelopes.of(run)
        if not (envelope and envelope.reply_to):
            return
        with speaking(self._chats.language_of(run.conversation)):
            text = turn_reply(run)
        if text:
            draft = Draft("result", text, extras=Extras(markdown=run.state == "done"))
            self._inbox.reply(draft, envelope.reply_to, run.conversation, run, now)

    def _count_pass(self, job: Job, run: Run, outcome: Outcome, now: datetime) -> bool:
        """Counts a scheduled run that got past its gates towards `times`, once."""
        if outcome.at_gate or run.phase == "plan" or run.state in ("queued", "skipped"):
            return False
        runs, reviews = self._runs, self._reviews.of_run(run.id)
        reworked = any((each.phase, each.decision) == ("execute", "rework") for each in reviews)
        if reworked or runs.is_by_hand(run):
            return False
        count_runs(job, 1)
        if not (job.next or job.waits_for):
            for other in runs.open(job, lock=True):
                if other.state == "queued" and not other.attempt and not runs.is_by_hand(other):
                    runs.move(other, "skipped", now, reason=fact("times_reached"))
        return True

    def follow(self, ended: Sequence[tuple[Job, Run]], now: datetime) -> None:
        """Queues what comes after runs that have ended, and retires jobs that are complete."""
        succeeded = []
        for job, run in ended:
            if job.spec.watch and run.state == "done":
                self._watches.settle(job, run)
            if job.spec.routine and self._queue_sequel(job, run, now):
                continue
            if run.state == "done" and (job.next is None or job.schedule.recurring):
                succeeded.append((job, run))
        if succeeded:
            self.trigger_downstream(succeeded, now)
        self._jobs.retire({job.seq for job, _ in ended if job.next is None})

    def trigger_downstream(self, succeeded: Sequence[tuple[Job, Run]], now: datetime) -> None:
        events: dict[str, list[Run]] = {}
        for job, run in succeeded:
            events.setdefault(f"after:{job.id}", []).append(run)
        for downstream in self._readable.waiting_for(events, now):
            for run in events[downstream.waits_for or ""]:
                self._firing.trigger(downstream, f"after:{run.id}", run.result, now)
        long = [run for _, run in succeeded if len(run.result or "") > KEPT_RESULT_CHARS]
        rows = [(clip(run.result or "", KEPT_RESULT_CHARS), run.id) for run in long]
        self.db.many("UPDATE runs SET result = ? WHERE id = ?", rows)


def _replaced_attempt(run: Run, now: datetime) -> tuple[Incident, ...]:
    """What the run's next attempt will write over."""
    if run.state != "queued" or not run.error:
        return ()
    return (
        Incident("started", run.attempt, run.started or now),
        Incident("failed", run.attempt, now, run.error, run.due),
    )
