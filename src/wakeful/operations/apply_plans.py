"""Makes the store match a file of jobs."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from wakeful.config.documents import full_path
from wakeful.core.jobs import LIVE, Job
from wakeful.core.options import TIMING
from wakeful.core.secrets import MASK
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.defaults import default_origin, given_to, standing_place
from wakeful.operations.drafts import build_job, check_pace, vet_job
from wakeful.operations.edits import keep_cadence
from wakeful.operations.exports import fixed_times_of, is_portable, mask_value, one_off_keys
from wakeful.operations.followers import cycle_text, has_new_upstream
from wakeful.operations.habits import DEFAULTS, habit_name, habit_of
from wakeful.operations.job_file import KEYS, Definition, JobFile
from wakeful.operations.jobs import find_job
from wakeful.operations.one_off_keys import with_one_off_keys
from wakeful.operations.options import LOCAL, is_local, options_of
from wakeful.operations.plans import (
    JobChange,
    Plan,
    Progress,
    carry_out,
    note_agent,
    note_sharing,
    tracked,
)
from wakeful.operations.triggers import with_trigger_data
from wakeful.site import Site
from wakeful.timing import After, Idle, check_zone
from wakeful.timing.events import read_event
from wakeful.timing.named_zone import split_zone
from wakeful.timing.text import check_length, tidy


def apply_file(
    site: Site, file: str | os.PathLike[str], *, prune: bool = False, accept_sharing: bool = False
) -> Plan:
    """Makes the store match the file, without asking. Returns what was done."""
    with site.store.write():
        plan = plan_apply(site, file, prune=prune)
        carry_out(site, plan, accept_sharing=accept_sharing)
    return plan


def plan_apply(
    site: Site,
    file: str | os.PathLike[str],
    *,
    prune: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """What `apply` would do, to show before `carry_out` does it.

    With `prune`, jobs that came from this file and are no longer in it are cancelled.
    """
    path = full_path(file)
    document = JobFile(path.parent.resolve() / path.name)
    plan, now, added = Plan(str(document.path)), site.clock.now(), set[str]()
    for job in site.store.jobs.live_with("source", plan.source):
        if job.name not in document.entries:
            if prune:
                plan.steps.append(JobChange("cancel", job, job))
                _remember(site, plan, job.name, "")
            else:
                sentence = _("{name} is no longer in the file. --prune cancels it.")
                plan.notes.append(sentence.format(name=job.name))
    pruned = {step.job.name for step in plan.steps}
    for entry, followed in tracked(_in_order(document), progress):
        try:
            if followed in pruned:
                sentence = _("It runs after {followed}, which --prune would cancel.")
                raise Refused(sentence.format(followed=followed))
            if step := _step_for(site, entry, plan, now, refollow=followed in added):
                if followed and followed not in added:
                    find_job(site, followed)  # Refuses a name that no job has.
                plan.steps.append(step)
                if not step.old:
                    added.add(entry.name)
        except Refused as error:
            raise document.refusal(entry.table, entry.name, error) from None
    note_agent(site, plan)
    note_sharing(site, plan)
    return plan


def _step_for(
    site: Site, entry: Definition, plan: Plan, now: datetime, *, refollow: bool
) -> JobChange | None:
    """`refollow` says that the job which this one runs after is a new one."""
    old = site.store.jobs.named(entry.name)
    values = _unmasked(site, entry.values, old) | {"source": plan.source}
    _phrase, zone_in_when = split_zone(tidy(values["when"]))
    local = is_local(values["tz"]) and not zone_in_when
    zone = zone_in_when or check_zone(site.tz if local else values["tz"] or site.tz)
    values["tz"] = LOCAL if local else zone
    timing = {key: values.get(key) for key in TIMING} | {"tz": zone}
    timing["days_match"] = timing["days_match"] or "any"
    same_times = old is not None and _has_times(site, old, timing)
    if old and old.state in LIVE:
        kept = same_times and not (refollow or has_new_upstream(site, old))
        return _change(site, old, _drafted(site, entry, values, now, old, kept=kept), plan, entry)

    if old and old.spec.source == plan.source:
        finished = same_times and old.state != "cancelled"
    else:
        alike = old and same_times and old.spec.text == values.get(old.spec.action)
        finished = bool(old and alike and old.state != "cancelled")
        finished |= site.store.mark(_mark(plan, entry.name)) == repr(timing)
        old = None
    if finished or _is_past(timing, now):
        rerun = _("It has finished. To run it again, change its time or its name.")
        plan.left_out.append((entry.name, rerun if finished else _("Its time has passed.")))
        return None
    job = _drafted(site, entry, values, now, old, kept=False)
    vet_job(site, job, "program")
    if old:  # It keeps its history, and the jobs that run after it.
        job.seq, job.id = old.seq, old.id
    _remember_times(site, plan, job)
    return JobChange("add", job, old, one_off=entry.one_off)


def _change(site: Site, old: Job, job: Job, plan: Plan, entry: Definition) -> JobChange | None:
    if not is_portable(old):
        raise Refused(_("Work that is under way has that name. Choose another."))
    before, after = _compared(old), _compared(job)
    changes = {key: (before[key], after[key]) for key in after if before[key] != after[key]}
    if job.schedule is not old.schedule and not changes.keys() & TIMING:
        changes["when"] = old.when, job.when
    if entry.one_off and job.schedule.recurring == old.schedule.recurring:
        had = one_off_keys(old, job.created)
        has = one_off_keys(with_one_off_keys(old, entry.one_off, job.created), job.created)
        changes |= {key: (had.get(key), has[key]) for key in has if had.get(key) != has[key]}
    if not changes:
        plan.unchanged.append(job.name)
        return None
    vet_job(site, job, "program")
    if old.spec.source not in (None, plan.source):
        changes["source"] = old.spec.source, plan.source
    kept: dict[str, Any] = {} if "allow" in changes else {"proposed": old.spec.proposed}
    kept |= standing_place(old.spec, job.spec, changes)
    made_in_chat = old.spec.origin not in (None, default_origin(old.spec))
    if made_in_chat and not changes.keys() & {"conversation", "workdir", "habit"}:
        kept["origin"] = old.spec.origin
    job.spec, job.seq, job.id = replace(job.spec, **kept), old.seq, old.id
    if job.schedule is old.schedule:
        job.next = old.next
    else:
        keep_cadence(old, job, job.created)
    _remember_times(site, plan, job)
    return JobChange("change", job, old, changes, one_off=entry.one_off)


def _drafted(
    site: Site,
    entry: Definition,
    values: dict[str, Any],
    now: datetime,
    old: Job | None,
    *,
    kept: bool,
) -> Job:
    """If the old job's times are `kept`, they are not read again, so none of them slides."""
    defaults = {}
    if old and kept:
        given = given_to(old)
        values = values | {key: given.get(key) for key in TIMING} | {"tz": values["tz"]}
        if old.schedule.immediate and values["when"] != entry.values["when"]:
            defaults["review"] = False  # Only "now" implies a review.
    schedule = old.schedule if old and kept else None
    job = build_job(site, values, "program", entry.model_wrote, now, schedule, defaults=defaults)
    check_pace(job.spec, job.schedule, "program")
    job.spec = with_trigger_data(job, {}, old.spec if old else None)
    job.state = "paused" if entry.paused else "active"
    job.state = with_one_off_keys(job, entry.one_off, now).state
    if habit := values.get("routine"):
        idle = isinstance(job.schedule.rule, Idle)
        if not job.schedule.recurring or idle != (habit == "proactive"):
            sentence = _('Give the {habit} a time such as "{example}".')
            raise Refused(sentence.format(habit=habit_name(habit), example=DEFAULTS[habit]["when"]))
        other = habit_of(site, habit, job.spec.workdir)
        if other and other.name != job.name:
            sentence = _('The {habit} is on in that folder already, as "{name}".')
            raise Refused(sentence.format(habit=habit_name(habit), name=other.name))
    return job


def _has_times(site: Site, job: Job, timing: dict[str, Any]) -> bool:
    """Whether the job was given these times, or `export` would write them for it."""
    differing = {key: value for key, value in timing.items() if getattr(job.spec, key) != value}
    return not differing or differing.items() <= fixed_times_of(site, job).items()


def _unmasked(site: Site, values: dict[str, Any], old: Job | None) -> dict[str, Any]:
    """A value whose secret `export` masked stands for the one that the job has."""
    values = dict(values)
    for key, value in values.items():
        if MASK in str(value):
            values[key] = getattr(old.spec, key, None) if old else None
            if mask_value(site, values[key]) != value:
                sentence = _(
                    "{key} holds {mask} in place of a secret. Use a variable, and name it under "
                    "env in config.toml."
                )
                raise Refused(sentence.format(key=key, mask=MASK))
    return values


def _remember_times(site: Site, plan: Plan, job: Job) -> None:
    """A job that can finish must not be added again, even once it has been deleted."""
    schedule = job.schedule
    if not schedule.recurring or schedule.times or schedule.until:
        _remember(site, plan, job.name, repr({key: getattr(job.spec, key) for key in TIMING}))
    else:
        _remember(site, plan, job.name, "")


def _remember(site: Site, plan: Plan, name: str, times: str) -> None:
    if ((before := site.store.mark(_mark(plan, name))) or "") != times:
        plan.marks[_mark(plan, name)] = before, times


def _mark(plan: Plan, name: str) -> str:
    return f"applied:{plan.source}:{name}"


def _compared(job: Job) -> dict[str, Any]:
    values = options_of(job.spec) | {"paused": job.state == "paused", "habit": job.spec.routine}
    values["model_wrote"] = job.spec.model_wrote
    return {key: values[key] for key in KEYS if key in values}


def _is_past(timing: dict[str, Any], now: datetime) -> bool:
    """Whether it names an instant or an end that is over. A file outlives such jobs."""
    for text in filter(None, (timing["when"], timing["until"])):
        with suppress(ValueError):
            at = datetime.fromisoformat(text if ":" in text else f"{text}T23:59:59")
            if (at if at.tzinfo else at.replace(tzinfo=ZoneInfo(timing["tz"]))) < now:
                return True
    return False


def _in_order(document: JobFile) -> list[tuple[Definition, str | None]]:
    """Each entry with the name of the job that it runs after, and that job first."""
    from graphlib import CycleError, TopologicalSorter

    follows: dict[str, list[str]] = {}
    for name, entry in document.entries.items():
        try:
            if not (when := entry.values.get("when")):
                raise Refused(_('It needs a schedule, such as when = "every day at 18:00".'))
            check_length(when)
            event = read_event(when, tidy(when))
        except Refused as error:
            raise document.refusal(entry.table, name, error, "when") from None
        follows[name] = [event.job] if isinstance(event, After) else []
    try:
        names = [name for name in TopologicalSorter(follows).static_order() if name in follows]
    except CycleError as error:
        cycle = cycle_text(error.args[1][::-1])
        sentence = _("{path}: that would be a cycle: {cycle}.")
        raise Refused(sentence.format(path=document.path, cycle=cycle)) from None
    return [(document.entries[name], next(iter(follows[name]), None)) for name in names]
