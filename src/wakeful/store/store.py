"""Connects to the database, and builds the store's parts around it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.errors import Refused, StoreError
from wakeful.language import _
from wakeful.store.alerts import Alerts
from wakeful.store.chats import Chats
from wakeful.store.claiming import Claiming
from wakeful.store.conversations import Conversations
from wakeful.store.damage import Damage
from wakeful.store.database import Database
from wakeful.store.decisions import Decisions
from wakeful.store.deferred import Deferred
from wakeful.store.downtime import Downtime
from wakeful.store.envelopes import Envelopes
from wakeful.store.figures import Figures
from wakeful.store.finishing import Finishing
from wakeful.store.firing import JobFiring
from wakeful.store.glance import Glance
from wakeful.store.inbox import Inbox
from wakeful.store.job_search import JobSearch
from wakeful.store.jobs import Jobs
from wakeful.store.ledger import Ledger
from wakeful.store.listeners import Listeners
from wakeful.store.marks import Marks
from wakeful.store.nodes import Nodes
from wakeful.store.outbox import Outbox
from wakeful.store.posts import Posts
from wakeful.store.problems import Problems
from wakeful.store.pruning import Pruning
from wakeful.store.questions import Questions
from wakeful.store.readable import ReadableJobs
from wakeful.store.recall import Recall
from wakeful.store.receipts import Receipts
from wakeful.store.recovery import Recovery
from wakeful.store.requests import Requests
from wakeful.store.reviews import Reviews
from wakeful.store.rewinding import Rewinding
from wakeful.store.runs import Runs
from wakeful.store.sqlite import SQLite
from wakeful.store.stopping import Stopping
from wakeful.store.symptoms import Symptoms
from wakeful.store.time import Time
from wakeful.store.watches import Watches
from wakeful.store.zones import Zones

DEFAULT_LEASE = 30.0

Sequel = Callable[["Store", Job, Run, datetime], None]
"""Called inside the transaction that ends a run of a routine, to queue what follows it."""


class Store:
    """Holds the parts that read and write one database.

    Methods that change anything must be called inside `with store.write():`.
    """

    def __init__(
        self,
        location: str,
        *,
        default_channels: Callable[[], tuple[str, ...]] = tuple,
        exposure: Callable[[Job], list[str]] = lambda job: [],
        lease: float | None = None,
        sequels: Mapping[str, Sequel] = {},
        backups: Path | None = None,
    ) -> None:
        self.location = location
        self.db = db = connect(location, lease or DEFAULT_LEASE)
        db.migrate(backups)
        self.write = db.write
        self._sequels = sequels

        # Each part is given only the parts that it uses, and those come before it.
        marks = Marks(db)
        self.problems = problems = Problems(db)
        self.job_search = job_search = JobSearch(db)
        self.jobs = jobs = Jobs(db, problems, job_search)
        self.runs = runs = Runs(db)
        self.nodes = nodes = Nodes(db)
        self.ledger = Ledger(db)
        self.figures = Figures(db)
        self.requests = Requests(db)
        self.watches = watches = Watches(db)
        self.time = time = Time(db, marks)
        self.outbox = outbox = Outbox(db, marks)
        self.pruning = pruning = Pruning(db, marks, job_search)
        self.conversations = conversations = Conversations(db, runs)
        self.envelopes = envelopes = Envelopes(db, runs)
        self.chats = chats = Chats(db)
        self.listeners = Listeners(db)
        self.posts = Posts(db)
        self.questions = Questions(db)
        self.receipts = Receipts(db)
        self.inbox = inbox = Inbox(db, problems, nodes, conversations, chats, default_channels)
        self.reviews = reviews = Reviews(db, jobs, runs, inbox, default_channels, exposure)
        self.alerts = alerts = Alerts(problems, jobs, runs, nodes, outbox, inbox)
        self.readable = readable = ReadableJobs(db, jobs, runs, alerts)
        self.stopping = stopping = Stopping(
            db, jobs, runs, inbox, reviews, readable, self._queue_sequel
        )
        self.firing = firing = JobFiring(
            db, jobs, runs, time, conversations, inbox, alerts, readable, stopping
        )
        self.deferred = Deferred(db, jobs, runs, inbox, readable, firing)
        self.zones = Zones(marks, jobs, inbox, readable)
        self.claiming = Claiming(db, nodes, readable, stopping)
        self.finishing = finishing = Finishing(
            *(db, jobs, runs, envelopes, inbox, chats, reviews, readable, firing, watches),
            self._queue_sequel,
        )
        self.decisions = Decisions(db, runs, inbox, reviews, readable, finishing)
        self.recovery = Recovery(db, jobs, runs, nodes, outbox, readable, stopping, finishing)
        self.rewinding = Rewinding(db, problems, jobs, runs, time, pruning, inbox, readable, firing)
        self.damage = Damage(db, problems, jobs, runs, inbox, readable, stopping)
        self.downtime = Downtime(db, marks, runs, inbox, readable)
        self.glance = glance = Glance(db, jobs, runs, reviews)
        self.recall = Recall(db, jobs, runs, conversations)
        self.symptoms = Symptoms(db, jobs, runs, glance)
        self.mark, self.number, self.set_mark = marks.get, marks.number, marks.set

    def _queue_sequel(self, job: Job, run: Run, now: datetime) -> bool:
        if job.spec.routine and (sequel := self._sequels.get(job.spec.routine)):
            sequel(self, job, run, now)
            return True
        return False


def is_postgres(location: str) -> bool:
    return location.lower().startswith(("postgresql://", "postgres://"))


def connect(location: str, lease: float) -> Database:
    if is_postgres(location):
        try:
            from wakeful.store.postgres import Postgres
        except ImportError:
            raise StoreError(
                _(
                    "A PostgreSQL database needs the postgres extra. In wakeful's folder: pip "
                    'install ".[postgres]"'
                )
            ) from None
        return Postgres(location, lease)
    if "://" in location:
        raise Refused(_("The database must be the path of a SQLite file, or a postgresql:// URL."))
    return SQLite(Path(location))
