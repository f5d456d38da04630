"""Settles the jobs, runs and deliveries that a node leaves behind when it stops or dies."""

from datetime import datetime

from wakeful.core.facts import fact
from wakeful.core.runs import Outcome
from wakeful.language import _
from wakeful.store.database import Database
from wakeful.store.finishing import Finishing
from wakeful.store.jobs import Jobs
from wakeful.store.nodes import Nodes
from wakeful.store.outbox import Outbox
from wakeful.store.readable import ReadableJobs
from wakeful.store.runs import Runs
from wakeful.store.stopping import Stopping


class Recovery:
    def __init__(
        self,
        db: Database,
        jobs: Jobs,
        runs: Runs,
        nodes: Nodes,
        outbox: Outbox,
        readable: ReadableJobs,
        stopping: Stopping,
        finishing: Finishing,
    ) -> None:
        self.db = db
        self._jobs = jobs
        self._runs = runs
        self._nodes = nodes
        self._outbox = outbox
        self._readable = readable
        self._stopping = stopping
        self._finishing = finishing

    def rescue(self, now: datetime) -> None:
        """Retires the nodes that have died. It needs no transaction around it."""
        if not self._nodes.dead():
            return
        with self.db.write():
            dead = self._nodes.dead()
            for node in dead:
                self.retire(node, _("wakeful stopped unexpectedly while it ran"), now)
        for node in dead:
            if not self.db.is_held(node):
                self.db.release(node)

    def retire(self, node: str, why: str, now: datetime) -> None:
        """Settles everything that a node leaves behind."""
        self._nodes.remove(node)
        for job in self._readable.left_by(node, now):
            job.state, job.next, job.waits_for = "cancelled", None, None
            self._jobs.save([job])
            for run in self._runs.open(job):
                self._stopping.stop(run, "not_durable", now)
        outcome = Outcome(state="interrupted", error=why)
        self._finishing.finish([(run, outcome) for run in self._runs.running(node)], now)
        pinned = "r.finished IS NULL AND r.state || '' <> 'running' AND r.need LIKE ?"
        runs = self._runs.where(pinned, f"%|node:{node}")
        jobs = self._readable.of_runs(runs, now)
        for run in runs:
            if owner := jobs.get(run.job_seq or 0):
                self._runs.route(owner, [run])
            elif not run.job_seq:
                self._runs.move(run, "interrupted", now, reason=fact("interrupted", error=why))
        self._outbox.recover(node)
