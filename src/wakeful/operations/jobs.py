"""What every operation starts from: the site, and a way to find the job that is meant."""

from wakeful.config.documents import suggest
from wakeful.core.jobs import LIVE, Job
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.site import Site
from wakeful.store.rows import DamagedJob

JobRef = Job | str
"""A job, or its name, its id or the start of its id."""

MIN_ID_CHARS = 4
"""Fewer would let a mistyped name, such as "b" or "add", pick a job by chance."""


def find_job(site: Site, job: JobRef) -> Job:
    """The job as it stands now."""
    jobs = site.store.jobs
    if isinstance(job, DamagedJob):  # Its id may be what is damaged.
        found = list(jobs.by_seq([job.seq]).values())
    elif isinstance(job, Job):
        found = jobs.with_prefix(job.id)
    elif not isinstance(job, str) or not (text := job.strip()) or not text.isprintable():
        raise NotFound(_("Name a job. `wakeful list` shows them."))
    elif named := jobs.named(text):
        return named
    else:
        may_be_id = text.isalnum() and len(text) >= MIN_ID_CHARS
        found = jobs.with_prefix(text.lower()) if may_be_id else []
    if len(found) > 1:
        choices = ", ".join(f"{each.id} ({each.name})" for each in found)
        sentence = _('"{job}" matches several ids: {choices}. Type more of the id.')
        raise Refused(sentence.format(job=job, choices=choices))
    if not found:
        name = job.name if isinstance(job, Job) else job
        names = [each.name for each in jobs.page(LIVE, search=None, limit=500, offset=0)]
        hint = suggest(name[:100], names) or _(" `wakeful list --all` shows them all.")
        raise NotFound(_('There is no job "{name}".{hint}').format(name=name[:100], hint=hint))
    return found[0]
