"""Gives webhook jobs their addresses, and turns what is posted there into runs."""

import os
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.jobs import LIVE, Job
from wakeful.core.messages import Draft
from wakeful.core.secrets import MASK
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.triggers import new_secret
from wakeful.operations.webhook_bodies import readable
from wakeful.site import ADDRESS_MARK, Site


class Arrival(Struct):
    """What became of a delivery."""

    run: int
    repeated: bool = False
    refusal: str | None = None
    """Why it was not queued. The same delivery can then be sent again."""


def webhook_url(site: Site, job: JobRef) -> str | None:
    """Never for a model. Until a web server has run on this store, it is only the path."""
    job = job if isinstance(job, Job) else find_job(site, job)
    if not job.spec.webhook or job.state not in LIVE:
        return None
    return f"{site.store.mark(ADDRESS_MARK) or ''}/hooks/{job.id}/{job.spec.webhook.url}"


def rotate_webhook(site: Site, job: JobRef) -> Job:
    """Gives the job a new URL. The old one stops working at once."""
    with site.store.write():
        job = find_job(site, job)
        if not job.spec.webhook or job.state not in LIVE:
            sentence = _("{name} has no webhook: it has another schedule, or has ended.")
            raise Refused(sentence.format(name=job.name))
        job.spec = replace(job.spec, webhook=replace(job.spec.webhook, url=new_secret()))
        site.store.jobs.redefine(job, site.store.jobs.fingerprint(job))
    return job


def receive_delivery(
    site: Site, job: Job, body: str, delivery: str | None = None, *, form: bool = False
) -> Arrival:
    """Queues a run with the body as its data, once for each `delivery` id.

    `form` says that the sender calls the body form-encoded.
    """
    data = _fit_to_keep(site, job, body, form)
    digest = sha256(delivery.encode() if delivery else os.urandom(16)).hexdigest()
    key = f"delivery:{digest[:32]}"
    with site.store.write():
        job = find_job(site, job)
        if earlier := site.store.runs.keyed(job, key):
            return Arrival(earlier.id, repeated=True)
        if job.waits_for != "webhook":
            raise Refused(_("This job no longer accepts webhook requests."))
        id = site.store.firing.trigger(job, key, data, site.clock.now())
        run = site.store.runs.get(id)
        assert run is not None
        if run.state == "queued":
            return Arrival(id)
        site.store.requests.free_key(run)
        return Arrival(id, refusal=run.reason)


def report_flood(site: Site, job: Job) -> None:
    """Tells the owner, once a day, that deliveries are being turned away."""
    mark, today = f"flood:{job.id}", site.today().isoformat()
    if site.store.mark(mark) == today:
        return  # Without a write, for which the flood would compete with the engine.
    sentence = _(
        "The webhook of {name} is getting too many deliveries, and some were refused. If its URL "
        "has leaked: {command}"
    )
    text = sentence.format(name=job.name, command=job.command("show", "--rotate"))
    with site.store.write():
        if site.store.set_mark(mark, today):
            site.store.inbox.post(Draft("alert", text), site.clock.now(), job=job)


def _fit_to_keep(site: Site, job: Job, body: str, form: bool) -> str | None:
    """A command gets the whole body as it was sent, because it may have to parse it."""

    def mask(text: str) -> str:  # Some senders quote the URL.
        return site.mask(text.replace(job.spec.webhook.url, MASK) if job.spec.webhook else text)

    return (mask(body) if job.spec.run else readable(body, mask, form=form)) or None
