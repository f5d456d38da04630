"""Writes the live jobs as a file that `apply` reads."""

import os
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from wakeful.config.documents import full_path
from wakeful.core.fingerprints import recurrence
from wakeful.core.jobs import LIVE, Job
from wakeful.core.options import DEFAULTS as OPTION_DEFAULTS
from wakeful.core.options import OPTIONS
from wakeful.core.overrides import pending
from wakeful.errors import Refused
from wakeful.language import ENGLISH, _, speaking
from wakeful.operations.habits import DEFAULTS, Habit
from wakeful.operations.job_file import KEYS, ONE_OFF, habit_defaults, to_literal, to_table
from wakeful.operations.options import options_of
from wakeful.operations.triggers import trigger_of
from wakeful.site import Site
from wakeful.store.rows import DamagedJob
from wakeful.timing import After, Once, format_duration, parse_schedule
from wakeful.timing.display import listed, zone_to_show
from wakeful.timing.named_zone import split_zone
from wakeful.timing.text import tidy


class Export(NamedTuple):
    text: str
    names: list[str]
    notes: list[str]
    """What the text does not hold."""


def export_jobs(site: Site, folder: str | os.PathLike[str] | None = None) -> Export:
    """The live jobs as TOML. Workdirs inside `folder`, where it will be kept, are relative."""
    base, tz = None if folder is None else full_path(folder).resolve(), site.tz
    names, tables, notes = [], [], []
    folder_text = cache(lambda workdir: _folder_text(site, workdir, base))
    mask = lru_cache(typed=True)(partial(mask_value, site))
    for job in sorted(site.store.jobs.each(LIVE), key=lambda job: job.name):
        if isinstance(job, DamagedJob):
            notes.append(_("{name} is left out. {advice}").format(name=job.name, advice=job.advice))
            continue
        if not is_portable(job):
            sentence = _("{name} is left out: it is work in progress, not a scheduled job.")
            notes.append(sentence.format(name=job.name))
            continue
        with speaking(ENGLISH):
            table = _table(site, job, tz, folder_text(job.spec.workdir))
        masked = {key: mask(value) for key, value in table.items()}
        if masked != table:
            hidden = listed(key for key in table if masked[key] != table[key])
            sentence = _("{name}: a secret in {keys} is masked.")
            notes.append(sentence.format(name=job.name, keys=hidden))
        if job.schedule.start and not _with_fixed_dates(job):
            sentence = _("{name}: its start date is not fixed in the file. Check its when.")
            notes.append(sentence.format(name=job.name))
        if job.spec.webhook and job.spec.webhook.signing:
            notes.append(_("{name}: its signing secret is left out.").format(name=job.name))
        if job.spec.proposed:
            sentence = _("{name}: the grants that it only asked for are left out.")
            notes.append(sentence.format(name=job.name))
        names.append(masked["name"])
        tables.append(to_table(masked))
    return Export("\n".join([f"tz = {to_literal(tz)}\n", *tables]), names, notes)


def _table(site: Site, job: Job, tz: str, workdir: str) -> dict[str, Any]:
    """The keys of a job that `apply` would not fill in, in a file whose zone is `tz`."""
    spec = job.spec
    values = asdict(spec) | options_of(spec) | fixed_times_of(site, job)
    values |= dict.fromkeys(ONE_OFF) | one_off_keys(job, site.clock.now())
    values.update(name=job.name, habit=spec.routine, paused=job.state == "paused")
    values["workdir"] = workdir
    defaults = _defaults(tz, spec.routine, trigger_of(job.schedule).overlap)
    chosen = set(spec.given or ()) - {"tz", "workdir"}  # The file has its own.
    table = {key: values[key] for key in defaults if values[key] != defaults[key] or key in chosen}
    for key in table.keys() & OPTIONS:
        if OPTIONS[key].kind == "duration" and table[key].is_integer():
            table[key] = format_duration(timedelta(seconds=table[key]))
    return table


def fixed_times_of(site: Site, job: Job) -> dict[str, Any]:
    """Those of a job's times that need other words to mean the same whenever they are read."""
    spec, schedule = job.spec, job.schedule
    fixed: dict[str, Any] = {}
    ends = bool(spec.until)
    if isinstance(schedule.rule, Once):
        fixed = {"when": _instant(schedule.rule.at, job.tz), "recurring": None}
    elif job.waits_for and job.waits_for.startswith("after:"):
        followed = site.store.jobs.with_prefix(job.waits_for.removeprefix("after:"))
        if followed and After(followed[0].name) != schedule.rule:
            fixed["when"] = f"after {followed[0].name}"
    elif schedule.start or (schedule.until and not spec.until):
        fixed["when"] = _with_fixed_dates(job) or spec.when
        ends |= fixed["when"] != spec.when
    if ends and schedule.until:
        fixed["until"] = _instant(schedule.until, job.tz)
    return fixed


def one_off_keys(job: Job, now: datetime) -> dict[str, Any]:
    """Its skips, its moves and the end of its pause, as a job file has them."""
    skips, moves, tz = [], [], job.tz
    for each in pending(job, now):
        if each.to and each.to > now:
            moves.append(f"{_instant(each.start, tz)} -> {_instant(each.to, tz)}")
        else:
            skips.append(_instant(each.end, tz))
    until = job.memory.paused_until
    keys = {"paused_until": until and _instant(until, tz), "skip": (*skips,), "move": (*moves,)}
    return {key: value for key, value in keys.items() if value}


def mask_value(site: Site, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(mask_value(site, each) for each in value)
    return site.mask(value) if isinstance(value, str) else value


def _folder_text(site: Site, workdir: str, base: Path | None) -> str:
    folder = Path(workdir)
    if folder.name == "workspace" and folder.parent == site.home.path.resolve():
        return "~"  # That is where a job that was made in the home folder works.
    if base and folder.is_relative_to(base):
        return folder.relative_to(base).as_posix()
    if folder.is_relative_to(home := Path.home()):
        return Path("~", folder.relative_to(home)).as_posix()
    return workdir


def is_portable(job: Job) -> bool:
    """Missions, background commands and what ends with its program are not."""
    return job.spec.durable and job.spec.routine in (None, *DEFAULTS)


@cache
def _defaults(tz: str, habit: Habit | None, overlap: str) -> dict[str, Any]:
    """What `apply` fills in for each key, in the order in which keys are written."""
    defaults = OPTION_DEFAULTS | {"tz": tz, "workdir": ".", "paused": False, "overlap": overlap}
    if habit:
        defaults |= habit_defaults(habit) | {"when": None}
    return {key: defaults.get(key) for key in KEYS}


def _instant(at: datetime, tz: str) -> str:
    local = at.astimezone(zone_to_show(tz))
    if local.time() == time.max:
        return local.date().isoformat()
    return local.replace(microsecond=0).isoformat()


def _with_fixed_dates(job: Job) -> str | None:
    """The job's phrase with a date for its start and with no end, if that repeats as it does."""
    from wakeful.timing.phrases.resolve import with_fixed_start

    schedule = job.schedule
    with suppress(Refused):
        phrase, _ = split_zone(tidy(job.when))
        phrase = with_fixed_start(phrase, schedule.start, job.tz)
        read = parse_schedule(
            phrase, now=job.created, tz=job.tz, calendar=schedule.calendar, just_said=False
        )
        if recurrence(replace(schedule, rule=read.rule, start=read.start)) == recurrence(schedule):
            return phrase
    return None
