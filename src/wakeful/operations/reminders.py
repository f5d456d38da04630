"""Snoozes or confirms the message that a job last sent."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from wakeful.core import repeats
from wakeful.core.commands import with_command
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
    message: int | None = None,
) -> Job:
    """Sends the job's last message again later, or the one with that id. No work is done again."""
    with site.store.write():
        job, now = find_job(site, job), site.clock.now()
        if job.state in ("cancelled", "archived"):
            raise Refused(
                _("{name} is {state}.").format(name=job.name, state=state_name(job.state))
            )
        if job.state == "paused":
            clause = _("{name} is paused, so nothing would come. Resume it first")
            raise Refused(with_command(clause.format(name=job.name), job.command("resume")))
        when = when or repeats.DEFAULT_SNOOZE
        when = now + when if isinstance(when, timedelta) else when
        until = parse_moment(when if isinstance(when, str) else when.isoformat(), now, job.tz)
        said = _message(site, job, message)
        if sum(each.run != said.run for each in job.memory.repeats) >= repeats.MOST_REPEATS:
            sentence = _("{most} messages of {name} are snoozed already.")
            raise Refused(sentence.format(most=repeats.MOST_REPEATS, name=job.name))
        repeats.snooze(job, said.run or 0, said.body, said.extras.markdown, until)
        site.store.runs.explain(said.run or 0, Fact("snoozed"))
        if job.state == "done" and not site.store.jobs.live(job.name):
            job.state = "active"  # It is listed for as long as something of it is to come.
        return _saved(site, job, said)


def confirm_job(site: Site, job: JobRef, *, message: int | None = None) -> Job:
    """Ends the repeats of the job's last message, or only of the one with that id."""
    with site.store.write():
        job = find_job(site, job)
        said = _message(site, job, message)
        run = said.run if message else None
        waiting = (each.run for each in job.memory.repeats if run in (None, each.run))
        for each in {said.run or 0, *waiting}:
            site.store.runs.explain(each, CONFIRMED)
        repeats.confirm(job, run)
        return _saved(site, job, said)


def last_message(site: Site, job: Job) -> Message | None:
    return site.store.inbox.last_of(job)


def _message(site: Site, job: Job, id: int | None) -> Message:
    if id:
        message = site.store.inbox.get(id)
        if message and message.choices and message.choices[0].job == job.id:
            # A snoozed message can outlast its run's record, but its choices name the run.
            return replace(message, run=message.choices[0].run)
        raise Refused(_("That message of {name} is no longer kept.").format(name=job.name))
    if message := last_message(site, job):
        return message
    sentence = _("{name} has sent no message yet. To put off its next run: {command}")
    raise Refused(sentence.format(name=job.name, command=job.command("move", "WHEN")))


def _saved(site: Site, job: Job, message: Message) -> Job:
    site.store.inbox.mark_seen([each.id for each in site.store.inbox.of_run(message.run or 0)])
    site.store.jobs.save([job])
    site.store.jobs.retire([job.seq])
    return find_job(site, job)
