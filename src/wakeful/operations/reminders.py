"""Snoozes or confirms the message that a job last sent."""

from datetime import datetime, timedelta

from wakeful.core import repeats
from wakeful.core.facts import Fact
from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.jobs import JobRef, find_job
from wakeful.site import Site
from wakeful.text.states import state_name
from wakeful.timing.moments import parse_moment

CONFIRMED = Fact("confirmed")


def snooze_job(
    site: Site,
    job: JobRef,
    when: str | datetime | timedelta | None = None,
    *,
    message: Message | None = None,
) -> Job:
    """Sends the job's last message again later, or that `message`. No work is done again."""
    with site.store.write():
        job, now = find_job(site, job), site.clock.now()
        if job.state in ("cancelled", "archived"):
            raise Refused(
                _("{name} is {state}.").format(name=job.name, state=state_name(job.state))
            )
        if job.state == "paused":
            sentence = _("{name} is paused, so nothing would come. First: {command}")
            raise Refused(sentence.format(name=job.name, command=job.command("resume")))
        when = when or repeats.DEFAULT_SNOOZE
        when = now + when if isinstance(when, timedelta) else when
        until = parse_moment(when if isinstance(when, str) else when.isoformat(), now, job.tz)
        message = message or _last_message(site, job)
        if sum(each.run != message.run for each in job.memory.repeats) >= repeats.MOST_REPEATS:
            sentence = _("{most} messages of {name} are snoozed already.")
            raise Refused(sentence.format(most=repeats.MOST_REPEATS, name=job.name))
        repeats.snooze(job, message.run or 0, message.body, message.extras.markdown, until)
        site.store.runs.explain(message.run or 0, Fact("snoozed"))
        if job.state == "done" and not site.store.jobs.live(job.name):
            job.state = "active"  # It is listed for as long as something of it is to come.
        return _saved(site, job, message)


def confirm_job(site: Site, job: JobRef, *, message: Message | None = None) -> Job:
    """Confirms the job's last message, or only that `message`, so that it does not come again."""
    with site.store.write():
        job = find_job(site, job)
        run, message = message and message.run, message or _last_message(site, job)
        waiting = (each.run for each in job.memory.repeats if run in (None, each.run))
        for each in {message.run or 0, *waiting}:
            site.store.runs.explain(each, CONFIRMED)
        repeats.confirm(job, run)
        return _saved(site, job, message)


def last_message(site: Site, job: Job) -> Message | None:
    return site.store.inbox.last_of(job)


def _last_message(site: Site, job: Job) -> Message:
    if message := last_message(site, job):
        return message
    sentence = _("{name} has sent no message yet. To put off its next run: {command}")
    raise Refused(sentence.format(name=job.name, command=job.command("move", "WHEN")))


def _saved(site: Site, job: Job, message: Message) -> Job:
    site.store.inbox.mark_seen([each.id for each in site.store.inbox.of_run(message.run or 0)])
    site.store.jobs.save([job])
    site.store.jobs.retire([job.seq])
    return find_job(site, job)
