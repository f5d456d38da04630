"""Takes over the jobs of other tools."""

import os
from datetime import datetime, timedelta
from hashlib import blake2b
from itertools import chain, count
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from wakeful.config.documents import full_path
from wakeful.core.jobs import LIVE, Job
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.drafts import build_job, name_for, vet_job
from wakeful.operations.options import MAX_NAME_CHARS, normalise
from wakeful.operations.plans import (
    JobChange,
    Plan,
    Progress,
    carry_out,
    note_agent,
    note_sharing,
    tracked,
)
from wakeful.site import Site
from wakeful.store.jobs import Jobs
from wakeful.timing import Every, check_zone, format_instant, local_zone, parse_schedule
from wakeful.timing.display import listed

if TYPE_CHECKING:
    from wakeful.importers.foreign import Foreign, Found


def import_jobs(
    site: Site,
    path: str | os.PathLike[str],
    *,
    tz: str | None = None,
    again: bool = False,
    accept_sharing: bool = False,
) -> Plan:
    """Adds another tool's jobs, without asking. Returns what was done and what was not."""
    with site.store.write():
        plan = plan_import(site, path, tz=tz, again=again)
        carry_out(site, plan, accept_sharing=accept_sharing)
    return plan


def plan_import(
    site: Site,
    path: str | os.PathLike[str],
    *,
    tz: str | None = None,
    again: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """What `import_jobs` would do, to show before `carry_out` does it.

    `tz` is for jobs that name no zone. With `again`, jobs that were imported before and are
    no longer live are added anew.
    """
    from wakeful.importers import find_jobs

    place = full_path(path)
    plan, found = Plan(str(place), fires_late=False), find_jobs(place)
    given_tz, machine_tz = tz and check_zone(tz), local_zone()
    now, names = site.clock.now(), _Names(site.store.jobs)
    for each in tracked(found, progress):
        try:
            if isinstance(each.job, str):
                raise Refused(each.job)
            marks = _marks(each, each.job)
            if not _is_new(site, each, marks, each.job.secrets, plan, again):
                continue
            step = _adopted(site, each.job, str(each.file), given_tz, machine_tz, now)
        except Refused as error:
            plan.left_out.append((each.label, str(error)))
            continue
        job = step.job
        wanted, named = job.name or name_for(each.job.gist or job.spec.text), bool(job.name)
        job.name = names.free(wanted)
        if named and job.name != wanted:
            step.notes.append(_('Another job has the name "{name}".').format(name=wanted))
        plan.steps.append(step)
        plan.marks |= {mark: (site.store.mark(mark), job.id) for mark in marks}
    if not found:
        plan.notes.append(_("{path} holds no jobs.").format(path=place))
    if plan.steps:
        tools = listed(dict.fromkeys(each.tool for each in found if each.tool))
        sentence = _("These are jobs of {tools}. Turn them off there, or both will run them.")
        plan.notes.append(sentence.format(tools=tools))
    if any(step.job.spec.ask for step in plan.steps):
        plan.notes.append(_("No job gets a grant. To give one: `wakeful edit JOB --allow net`."))
    note_agent(site, plan)
    note_sharing(site, plan)
    return plan


def _is_new(
    site: Site, found: "Found", marks: list[str], secrets: dict[str, str], plan: Plan, again: bool
) -> bool:
    if marks[0] in plan.marks:
        raise Refused(_("It is there twice."))
    for mark in marks:
        if not (id := site.store.mark(mark)):
            continue
        job = next(iter(site.store.jobs.with_prefix(id)), None)
        live = job is not None and job.state in LIVE
        if again and not live:
            continue
        if mark != marks[0] or site.job_secrets.of(id) != secrets:
            if job and live:
                sentence = _(
                    "It has changed since it was imported. To import the change, cancel {name} "
                    "and use --again."
                )
                raise Refused(sentence.format(name=job.name))
            raise Refused(
                _("It has changed since it was imported. To import the change, use --again.")
            )
        if not live:
            raise Refused(_("It was imported before, and has ended. --again adds it anew."))
        plan.unchanged.append(job.name if job else found.label)
        return False
    return True


def _adopted(
    site: Site,
    foreign: "Foreign",
    source: str,
    given_tz: str | None,
    machine_tz: str,
    now: datetime,
) -> JobChange:
    options, notes = dict(foreign.options), list(foreign.lost)
    named = options.get("tz") or given_tz or foreign.usual_tz
    tz = check_zone(named or machine_tz)
    options["name"] = " ".join((options.get("name") or "").split())[: MAX_NAME_CHARS - 10]
    options["name"] = "".join(filter(str.isprintable, options["name"]))
    if not any(options.get(action) for action in ("say", "run", "ask")):
        raise Refused(_("It has no prompt, text or command."))
    options |= {"when": _when(foreign, tz, now), "tz": tz, "source": source}
    job = build_job(site, normalise(options), "program", (), now)
    vet_job(site, job, "program")
    slot, rule = foreign.slot, job.schedule.rule
    if slot and isinstance(rule, Every):
        anchor = slot if slot.tzinfo else slot.replace(tzinfo=ZoneInfo(tz))
        start = anchor if (anchor - now).total_seconds() > rule.seconds else None
        job.schedule = replace(job.schedule, rule=Every(rule.seconds, anchor), start=start)
        if not (first := job.schedule.first(now)):
            raise Refused(_("It has finished."))
        job.next = first
    elif isinstance(rule, Every):
        notes.append(_("The file does not say when it is next due, so it counts from now."))
    elif slot and not named and _is_elsewhere(job, slot):
        sentence = _(
            "The file has it due at {time}, which is not one of its times in {tz}. If that tool "
            "used another zone, give it with --tz."
        )
        notes.append(sentence.format(time=slot.isoformat(), tz=tz))
    if foreign.jitter >= 1 and (gap := job.schedule.shortest_gap()):
        room = min([gap, *(job.spec.pace_bounds or ())]).total_seconds()
        job.spec = replace(job.spec, jitter=min(foreign.jitter // 1, room - 1) or None)
    job.state = "paused" if foreign.paused else "active"
    return JobChange("add", job, notes=notes, secrets=foreign.secrets)


class _Names:
    """Other tools let jobs share a name."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._given: set[str] = set()
        self._numbers: dict[str, count[int]] = {}

    def free(self, wanted: str) -> str:
        numbered = (f"{wanted}-{number}" for number in self._numbers.setdefault(wanted, count(2)))
        name = next(
            name
            for name in chain([wanted], numbered)
            if name not in self._given and not self._jobs.live(name)
        )
        self._given.add(name)
        return name


def _marks(found: "Found", job: "Foreign") -> list[str]:
    """A job is known by what it is, wherever its file is copied to, and by its id in its file."""
    what = [job.options.get(key) for key in ("say", "run", "ask", "tz", "workdir")]
    identities = [(found.tool, found.identity, str(job.when), *map(str, what))]
    if found.id:
        identities.append((found.tool, found.id, str(found.file)))
    digests = (blake2b(ascii(each).encode(), digest_size=12) for each in identities)
    return [f"imported:{digest.hexdigest()}" for digest in digests]


def _when(job: "Foreign", tz: str, now: datetime) -> str:
    from wakeful.importers.foreign import length

    when = job.when
    if isinstance(when, timedelta):
        seconds = when.total_seconds()
        if not seconds.is_integer():
            sentence = _("Its interval, {seconds:g} seconds, is not a whole number of them.")
            raise Refused(sentence.format(seconds=seconds))
        return f"every {length(int(seconds))}"
    if isinstance(when, str):
        when = when if when.startswith("@") else f"cron {when}"
        if not job.once_after:
            return when.removeprefix("cron ") if "*" in when else when
        since, rule = min(job.once_after, now), job.options.get("days_match", "any")
        when = parse_schedule(when, now=since, tz=tz, days_match=rule).first(since) or since
    at = when.astimezone(ZoneInfo(tz)) if when.tzinfo else when.replace(tzinfo=ZoneInfo(tz))
    if at <= now:
        sentence = _("Its time has passed ({time}).")
        raise Refused(sentence.format(time=format_instant(at, tz, now=None)))
    return at.isoformat()


def _is_elsewhere(job: Job, slot: datetime) -> bool:
    """Whether the other tool's next time suggests that it read the schedule in another zone."""
    if not job.schedule.recurring or not slot.tzinfo:
        return False
    return job.schedule.next_after(slot - timedelta(seconds=1)) != slot
