"""Says what is set to happen to a job apart from its schedule: skips, moves, pauses and repeats."""

from datetime import datetime, timedelta

from wakeful.core.jobs import LIVE, Job
from wakeful.core.overrides import pending
from wakeful.core.repeats import MOST_NAGS
from wakeful.language import _
from wakeful.timing import format_duration, format_instant
from wakeful.timing.display import format_date, zone_to_show

MOST_LISTED = 10


def one_off_changes(job: Job, now: datetime) -> list[tuple[datetime, str]]:
    """Each with the time that it is about, soonest first."""

    def at(instant: datetime) -> str:
        return format_instant(instant.replace(microsecond=0), job.tz, now=now)

    found = []
    for each in pending(job, now) if job.state in LIVE else ():
        if each.to and each.to > now:
            sentence = _("The run of {slot} is moved to {time}.")
            found.append((each.to, sentence.format(slot=at(each.start), time=at(each.to))))
        elif each.is_day:
            day = format_date(each.start.astimezone(zone_to_show(job.tz)), year=False)
            found.append((each.start, _("It skips {day}.").format(day=day)))
        elif not each.to:
            found.append((each.start, _("It skips {day}.").format(day=at(each.start))))
    if job.state == "paused" and (until := job.memory.paused_until):
        found.append((until, _("It is paused until {time}.").format(time=at(until))))
    for repeat in job.memory.repeats if job.state != "paused" else ():
        if repeat.snoozed:
            sentence = _("Its message is snoozed until {time}.")
        elif repeat.nags:
            sentence = _("Its message comes again {time}, unless you confirm it: {command}")
        else:
            continue
        found.append(
            (repeat.due, sentence.format(time=at(repeat.due), command=job.command("done")))
        )
    return sorted(found)


def outlook(job: Job, now: datetime) -> list[str]:
    lines = list(dict.fromkeys(line for _at, line in one_off_changes(job, now)))
    return lines[:MOST_LISTED] + ["…"] * (len(lines) > MOST_LISTED)


def timing_terms(job: Job) -> list[str]:
    """What its options add to its schedule."""
    spec, lines = job.spec, []
    if spec.local_tz:
        lines.append(_("Its times follow your time zone when you change that."))
    if spec.jitter:
        sentence = _("Each run starts up to {span} later, at random.")
        lines.append(sentence.format(span=_span(spec.jitter)))
    if bounds := spec.pace_bounds:
        sentence = _("Its agent may choose each next time, from {least} to {most} ahead.")
        lines.append(
            sentence.format(least=format_duration(bounds[0]), most=format_duration(bounds[1]))
        )
    if spec.nag:
        sentence = _(
            "Its message comes again every {span}, up to {count} times, until you confirm it."
        )
        lines.append(sentence.format(span=_span(spec.nag), count=MOST_NAGS))
    return lines


def _span(seconds: float) -> str:
    return format_duration(timedelta(seconds=seconds))
