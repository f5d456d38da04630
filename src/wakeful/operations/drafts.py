"""Checks a job against its surroundings, and fills in what was left out. Nothing is stored."""

import os
import re
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from wakeful import shell
from wakeful.config.documents import suggest
from wakeful.core.grants import holds
from wakeful.core.jobs import COMMANDS, OWN_AGENT, Job, Spec
from wakeful.core.messages import INWARD
from wakeful.core.needs import need_of
from wakeful.core.options import refused
from wakeful.core.runners import outside_agent, unconfined, unenforceable
from wakeful.core.watches import is_path
from wakeful.errors import NoAgent, Refused, concerning
from wakeful.language import _
from wakeful.operations.defaults import default_origin, names_zone, to_record
from wakeful.operations.options import LOCAL, is_local, to_spec
from wakeful.operations.triggers import trigger_of
from wakeful.site import Site
from wakeful.timing import Schedule, check_zone, format_duration, parse_schedule

Author = Literal["program", "person", "model"]
"""Who asks. A program has its person's trust, and answers for having an agent to hand."""

SHORTEST_GAP = timedelta(minutes=1)
NAME_CHARS = 32
_WORD = re.compile(r"[^\W_]+")


def build_job(
    site: Site,
    values: dict[str, Any],
    author: Author,
    model_wrote: tuple[str, ...],
    now: datetime,
    kept: Schedule | None = None,
    *,
    defaults: dict[str, Any] | None = None,
    just_said: bool = False,
    said: datetime | None = None,
) -> Job:
    """Makes a job of normalised options.

    `kept` is a schedule, and `defaults` are derived values, that an edit leaves alone.
    `just_said` is false for a time that comes from a file or from the stored job.
    A time counts from when it was `said`, so the job's first one may have passed.
    """
    values = {key: value for key, value in values.items() if value is not None}
    given = to_record(values)
    if defaults:
        values = {key: value for key, value in defaults.items() if value is not None} | values
    name = values.pop("name", "")
    if "when" not in values:
        raise Refused(_('Say when the job runs: "now", "in 10 minutes", "every day at 18:00".'))
    settings = site.settings
    if is_local(values.get("tz")) and not names_zone(values["when"]):
        values["local_tz"], given["tz"] = True, LOCAL
    if "tz" not in values or is_local(values["tz"]):
        values["tz"] = settings.tz or site.local_zone
    placed = "workdir" in given
    values["workdir"] = existing_folder(values.get("workdir"))
    if placed:
        given["workdir"] = values["workdir"]
    spec = to_spec(values)
    if kept:
        check_zone(kept.tz)  # It may have gone since the job was made.
    start = said or now
    schedule = kept or _schedule(spec, author, start, settings.calendar, just_said)
    if said and not kept and schedule.immediate:
        schedule = _schedule(spec, author, now, settings.calendar, just_said)

    filled: dict[str, Any] = {"tz": schedule.tz, "model_wrote": model_wrote, "given": given}
    chosen = spec.agent or spec.model or (defaults and "agent" in defaults)
    if spec.ask and site.process.has_own_agent and not chosen:
        filled["agent"] = OWN_AGENT
    own_agent = filled.get("agent", spec.agent) == OWN_AGENT
    outside = None if own_agent else outside_agent(spec, settings.agent)
    if unconfined(outside):
        if author == "model":
            sentence = _(
                'The agent "{agent}" runs with all of the person\'s permissions. Only a person can '
                "give it work, with `wakeful add` or `wakeful edit`."
            )
            raise Refused(sentence.format(agent=outside))
        filled["agent"] = outside  # On the job's record, whatever the default becomes.
    if model_wrote or (spec.ask and not own_agent):
        filled["workdir"] = _safe(spec.workdir, site.home.path)
        if filled["workdir"] != spec.workdir:
            given["workdir"] = spec.workdir  # It works there again if no model has a part.
    if (spec.ask and not own_agent) or not values.keys().isdisjoint(COMMANDS):
        filled["path"], placed = os.environ.get("PATH", os.defpath), True
    placed = placed or any(map(is_path, spec.watch))
    if placed and site.store.db.shared:
        filled["host"] = this_host()
    if "overlap" not in values:
        filled["overlap"] = trigger_of(schedule).overlap
    if "review" not in values and schedule.immediate and spec.ask and not own_agent:
        named = spec.agent or spec.model or settings.agent or settings.model
        can_plan = bool(named) and not unconfined(outside)
        filled["review"] = can_plan and not (author == "program" and site.embedded)
    if spec.origin and not spec.to and (chat := site.store.chats.of(spec.origin)):
        filled["to"] = (chat[0],)
    spec = replace(spec, **filled)
    if not spec.origin and (origin := default_origin(spec)):
        spec = replace(spec, origin=origin)
    job = Job(0, os.urandom(6).hex(), name, "active", spec, schedule, schedule.first(start), now)
    job.node = None if spec.durable else site.process.node_id()
    return job


def vet_job(site: Site, job: Job, author: Author) -> None:
    """Refuses a job that could not do what it says."""
    spec = job.spec
    for name in spec.to:
        if name not in INWARD:
            with concerning("to"):
                _check_channel(site, name)
    if spec.ask and author != "program" and (fault := site.process.agent_fault(spec)):
        need = need_of(job)
        if not any(need in node.needs for node in site.store.nodes.alive().values()):
            raise NoAgent(fault)
    if spec.ask and spec.agent != OWN_AGENT:
        outside = outside_agent(spec, site.settings.agent)
        if outside and (fault := unenforceable(spec, outside)):
            raise Refused(fault)
    if spec.branch:
        from wakeful.shell.git import require_checkout

        with concerning("branch"):
            require_checkout(job)
    for grant in (*spec.allow, *spec.proposed):
        if grant.startswith("mcp:"):
            site.settings.mcp_server(grant.split(":")[1])
    for key in COMMANDS:
        if not (command := getattr(spec, key)) or not spec.sandboxes(key):
            continue
        if not holds(spec.allow, f"command:{command}") and (fault := shell.sandbox_fault()):
            sentence = _(
                "`{command}` would have to run in the sandbox, and there is none. {fault} Or "
                'allow it outside, with the grant "command:{command}".'
            )
            raise Refused(sentence.format(command=command, fault=fault)).about(key)


def _check_channel(site: Site, name: str) -> None:
    known = set(site.channels)
    if name not in known:
        known.update(*(node.channels for node in site.store.nodes.alive().values()))
    if name not in known:
        if "/" in name or "@" in name:
            fault = _("That address is not a channel's name.")
        else:
            fault = _("There is no channel {name!r}.").format(name=name)
        sentence = _(" The channels are: {names}.")
        listed = sentence.format(names=", ".join(sorted(known))) if known else ""
        hint = suggest(name, known) or listed
        raise Refused(fault + hint + _(" A person adds one with `wakeful channel add NAME URL`."))


def _schedule(
    spec: Spec, author: Author, now: datetime, default_calendar: str | None, just_said: bool
) -> Schedule:
    try:
        schedule = parse_schedule(
            spec.when,
            now=now,
            tz=spec.tz,
            calendar=spec.calendar,
            default_calendar=default_calendar,
            hours=spec.hours,
            until=spec.until,
            times=spec.times,
            days_match=spec.days_match,
            recurring=spec.recurring,
            just_said=just_said,
        )
        check_pace(spec, schedule, author)
    except Refused as error:  # `concerning` would cost each add a tenth of its checking.
        error.about("when")
        raise
    return schedule


def check_pace(spec: Spec, schedule: Schedule, author: Author) -> None:
    if (spec.ask or author == "model") and (schedule.shortest_gap() or SHORTEST_GAP) < SHORTEST_GAP:
        raise Refused(
            _('An ask job repeats once a minute at most. Write "every 1m", or slower.')
            if spec.ask
            else _(
                'A job that a model makes repeats once a minute at most. Write "every 1m", or '
                "slower."
            )
        )
    gap = schedule.shortest_gap()
    if bounds := spec.pace_bounds:
        if gap is None:
            raise refused(
                "pace", _('{key} is for a job that repeats on a schedule, such as "every 30m".')
            )
        if bounds[0] < SHORTEST_GAP:
            raise refused("pace", _('{key} must start at a minute or more, such as "5m-2h".'))
        gap = min(gap, bounds[0])
    if spec.jitter and not gap and (schedule.recurring or schedule.immediate):
        raise refused("jitter", _("{key} is for a job that runs at set times."))
    if spec.jitter and gap and spec.jitter >= gap.total_seconds():
        sentence = _("{key} must be less than the {duration} between the runs.")
        raise refused("jitter", sentence, duration=format_duration(gap))


def name_for(text: str) -> str:
    """A name made of a job's first words."""
    words = _WORD.findall(text[: 4 * NAME_CHARS].lower()) or ["job"]
    name: str = words[0][: NAME_CHARS if words[0].isascii() else NAME_CHARS // 2]
    for word in words[1:5]:
        if len(f"{name}-{word}".encode()) > NAME_CHARS:
            break
        name += f"-{word}"
    return name


def existing_folder(given: str | None) -> str:
    try:
        if given is None:
            return os.getcwd()  # noqa: PTH109 (a Path costs more than the rest of this step)
        if (folder := Path(given).expanduser().resolve()).is_dir():
            return str(folder)
    except (OSError, RuntimeError, TypeError):
        pass
    path = given or _("(the current folder)")
    raise refused("workdir", _("The workdir {path} is not a folder that exists."), path=path)


@lru_cache(maxsize=64)
def _safe(workdir: str, home: Path) -> str:
    return str(shell.safe_workdir(Path(workdir), home.resolve() / "workspace"))


def this_host() -> str:
    import socket

    return socket.gethostname()
