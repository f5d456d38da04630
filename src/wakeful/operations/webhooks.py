"""Gives webhook jobs their addresses, and turns what is posted there into runs."""

import os
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.jobs import LIVE, Job
from wakeful.core.messages import Draft, clip
from wakeful.core.secrets import MASK
from wakeful.errors import Refused
from wakeful.operations.base import Base, JobRef
from wakeful.operations.hook_secrets import URL_SECRET, new_secret

ADDRESS_MARK = "web address"
MAX_READ_CHARS = 7900
"""For an agent or a person. A command gets the whole body, because it may have to parse it."""


class Arrival(Struct):
    """What became of a delivery."""

    run: int
    repeated: bool = False
    refusal: str | None = None
    """Why it was not queued. The same delivery can then be sent again."""


class Webhooks(Base):
    def webhook_url(self, job: Job) -> str | None:
        """Never for a model. Until a web server has run on this store, it is only the path."""
        if not (secret := job.spec.tuning.get(URL_SECRET)) or job.state not in LIVE:
            return None
        return f"{self.store.mark(ADDRESS_MARK) or ''}/hooks/{job.id}/{secret}"

    def rotate_webhook(self, job: JobRef) -> Job:
        """Gives the job a new URL. The old one stops working at once."""
        with self.store.write():
            job = self.job(job)
            if not self.webhook_url(job):
                raise Refused(f"{job.name} has no webhook: its schedule is another, or it ended.")
            job.spec = replace(job.spec, tuning=job.spec.tuning | {URL_SECRET: new_secret()})
            self.store.jobs.redefine(job, self.store.jobs.fingerprint(job))
        return job

    def receive(self, job: Job, body: str, delivery: str | None = None) -> Arrival:
        """Queues a run with the body as its data, once for each `delivery` id."""
        data = self._fit_to_keep(job, body)
        digest = sha256(delivery.encode() if delivery else os.urandom(16)).hexdigest()
        key = f"delivery:{digest[:32]}"
        with self.store.write():
            job = self.job(job)
            if earlier := self.store.runs.keyed(job, key):
                return Arrival(earlier.id, repeated=True)
            if job.waits_for != "webhook":
                raise Refused("This job takes no more deliveries.")
            id = self.store.firing.trigger(job, key, data, self.clock.now())
            run = self.store.runs.get(id)
            assert run is not None
            if run.state == "queued":
                return Arrival(id)
            self.store.requests.free_key(run)
            return Arrival(id, refusal=run.reason)

    def report_flood(self, job: Job) -> None:
        """Tells the owner, once a day, that deliveries are being turned away."""
        mark, today = f"flood:{job.id}", self.site.today().isoformat()
        if self.store.mark(mark) == today:
            return  # Without a write, for which the flood would compete with the engine.
        text = (
            f"The webhook of {job.name} is getting too many deliveries, and some were refused. "
            f"If its URL has leaked: {job.command('show', '--rotate')}"
        )
        with self.store.write():
            if self.store.set_mark(mark, today):
                self.store.inbox.post(Draft("alert", text), self.clock.now(), job=job)

    def _fit_to_keep(self, job: Job, body: str) -> str | None:
        body = body.replace(job.spec.tuning[URL_SECRET], MASK)  # Some senders quote the URL.
        body = self.site.mask(body)
        return (body if job.spec.run else clip(body, MAX_READ_CHARS)) or None
