"""Stores new jobs, and recognises one that is there already."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import Unpack

from msgspec.structs import replace

from wakeful.core.commands import with_command
from wakeful.core.fingerprints import fingerprint
from wakeful.core.jobs import COMMANDS, Job
from wakeful.core.options import Options
from wakeful.core.watches import Finding
from wakeful.errors import Refused
from wakeful.journal import log, log_fired, log_job
from wakeful.language import _
from wakeful.operations.drafts import Author, build_job, name_for, vet_job
from wakeful.operations.idempotency import made_earlier, record_made
from wakeful.operations.options import normalise
from wakeful.operations.sharing import Unaccepted, new_sharing
from wakeful.operations.triggers import event_of, with_trigger_data
from wakeful.operations.watches import first_look
from wakeful.site import Site
from wakeful.timing import Every, Once

SAME_MOMENT = timedelta(minutes=1)
"""Said twice within this time, "in 5 minutes" is one request repeated."""
SAVED_AT_ONCE = 50


def add_job(site: Site, when: str | datetime, **options: Unpack[Options]) -> Job:
    """Stores a job, or returns the live one that is identical to it, even if that is paused."""
    job = save_job(site, draft_job(site, when, **options))
    if job.state == "paused":
        log.warning(paused_twin(job))
    return job


def draft_job(
    site: Site,
    when: str | datetime,
    *,
    author: Author = "program",
    confirmed: bool = False,
    said: datetime | None = None,
    **options: Unpack[Options],
) -> Job:
    """The job that `add` would store, to show before `save` stores it.

    A model's grants are only proposed, unless a person has `confirmed` them.
    Its time counts from when it was `said`.
    """
    values = normalise({"when": when, **options})
    accepted = values.pop("accept_sharing", None) is True
    by_model = author == "model"
    if by_model and not confirmed and values.get("watch"):
        raise Refused(_("A watch that a model proposes needs the person's approval."))
    proposed = values.pop("allow", None) if by_model and not confirmed else None
    model_wrote = tuple(key for key in COMMANDS if values.get(key)) if by_model else ()
    job = build_job(site, values, author, model_wrote, site.clock.now(), just_said=True, said=said)
    job.spec = with_trigger_data(job, values)
    if proposed:
        job.spec = replace(job.spec, proposed=proposed)
    vet_job(site, job, author)
    job.waits_for = event_of(site, job)
    # A model's job gets its grants from a person, who is shown `sharing` with them.
    found = not (accepted or by_model) and new_sharing(site.store, [job])
    if found and not twin_of(site, job):
        raise Unaccepted(found)
    return job


def twin_of(site: Site, draft: Job) -> Job | None:
    """The live job that is identical to a draft."""
    twin = site.store.jobs.twin(fingerprint(draft))
    return twin if twin and draft.name in ("", twin.name) and same_times(twin, draft) else None


def save_job(site: Site, draft: Job, looks: list[Finding] | None = None) -> Job:
    """If an identical job is live, returns that one: its id is then not the draft's.

    A job that watches takes its first look here, unless it is given those `looks`.
    """
    if draft.spec.watch and looks is None and not twin_of(site, draft):
        looks = first_look(site, draft)
    jobs, job, mark = site.store.jobs, replace(draft), fingerprint(draft)
    fired = []
    with site.store.write():
        if not job.name and (twin := jobs.twin(mark)) and same_times(twin, job):
            return twin
        job.name = job.name or name_for(job.spec.text)
        if not jobs.insert(job, mark):
            if draft.name:
                return _same_or_refuse(site, job, mark)
            stem, job.name = job.name, f"{job.name}-{job.id[:4]}"
            if not jobs.insert(job, mark):
                job.name = f"{stem}-{job.id}"
                if not jobs.insert(job, mark):
                    raise Refused(_("This draft has been saved already."))
        if looks:
            site.store.watches.record(job, looks)
        if job.schedule.immediate:
            fired = site.store.firing.fire([job], job.created, new=True)
    log_job("scheduled", job, job.when)
    log_fired(fired)
    return job


def waited_since(sent: datetime, taken: datetime | None) -> datetime | None:
    """When a message was sent, if it was taken up so much later that its times count from then."""
    return sent if taken and taken - sent > SAME_MOMENT else None


def made_for(site: Site, message: str | None, draft: Job) -> Job | None:
    """The draft's live twin, or the one that this message made, which may have fired and ended."""
    made = made_earlier(site, _request_key(message, draft), b"")
    for job in site.store.jobs.with_prefix(made) if made else ():
        if job.state != "cancelled" and fingerprint(job) == fingerprint(draft):
            return job
    return twin_of(site, draft)


def save_for(site: Site, message: str | None, draft: Job) -> Job:
    """Saves a draft, and notes the message that asked for it."""
    key = _request_key(message, draft)
    looks = first_look(site, draft)
    with site.store.db.batch():
        job = save_job(site, draft, looks)
        if not made_earlier(site, key, b""):
            record_made(site, key, b"", job.id)
    return job


def _request_key(message: str | None, draft: Job) -> str | None:
    return message and f"job {fingerprint(draft)} named {draft.name} for {message}"


def save_all(site: Site, drafts: Iterable[Job]) -> list[Job]:
    """Does what `save` does for each, in one transaction and far fewer statements."""
    saved, rest = list[Job](), iter(drafts)
    with site.store.db.batch():
        while page := list(islice(rest, SAVED_AT_ONCE)):
            saved += _save_page(site, page)
    return saved


def _save_page(site: Site, drafts: list[Job]) -> list[Job]:
    """Whatever fires at once, watches, or is like another job, is left to `save`."""
    jobs = [replace(each, seq=0, name=each.name or name_for(each.spec.text)) for each in drafts]
    first_of: dict[int, Job] = {}
    for job in jobs:
        if not (job.schedule.immediate or job.spec.watch):
            first_of.setdefault(fingerprint(job), job)
    site.store.jobs.insert_unique(first_of)
    for place, job in enumerate(jobs):
        if job.seq:
            log_job("scheduled", job, job.when)
        else:
            jobs[place] = save_job(site, drafts[place])
    return jobs


def _same_or_refuse(site: Site, job: Job, mark: int) -> Job:
    existing = site.store.jobs.live(job.name)
    if existing and site.store.jobs.fingerprint(existing) == mark and same_times(existing, job):
        return existing
    check_name_is_free(site, job.name)
    raise Refused(_("This draft has been saved already."))


def check_name_is_free(site: Site, name: str) -> None:
    if other := site.store.jobs.live(name):
        clause = _(
            'A different job is already named "{name}" ({description}). Choose another name, or '
            "change that one"
        ).format(name=name, description=other.description)
        raise Refused(with_command(clause, f"{other.command('edit')} …")).about("name")


def paused_twin(job: Job) -> str:
    clause = _(
        "An identical job exists, so none was added. It is paused, and will not run until you "
        "resume it"
    )
    return with_command(clause, job.command("resume"))


def same_times(old: Job, new: Job) -> bool:
    match old.schedule.rule, new.schedule.rule:
        case Once(at=first), Once(at=second):
            return abs(first - second) <= SAME_MOMENT
        case Every(), Every():
            return True
    return replace(old.schedule, overrides=()).next_after(new.created) == new.next
