"""Says what an edit changed, and from what."""

from datetime import datetime, timedelta
from typing import Any

from wakeful.core.jobs import Job
from wakeful.core.options import OPTIONS, TIMING
from wakeful.core.overrides import pending
from wakeful.language import _
from wakeful.text.terms import one_line
from wakeful.timing import format_duration, format_instant

SHOWN_CHARS = 80


def differences(old: Job, new: Job, now: datetime) -> list[str]:
    before, after = _values(old), _values(new)
    lines = [
        one_line(f"  {key}: {_shown(key, before[key])} → {_shown(key, after[key])}")
        for key in after
        if before[key] != after[key]
    ]
    kept = {each.start for each in new.schedule.overrides}
    if lost := [each.start for each in pending(old, now) if each.start not in kept]:
        times = ", ".join(format_instant(at, old.tz, now=now) for at in lost[:5])
        sentence = _("It no longer runs at these times, so their skips and moves are gone: {times}")
        lines.append(sentence.format(times=times))
    if old.schedule.recurring and not new.schedule.recurring:
        sentence = _(
            "It no longer repeats. To have it repeat again: {restore}\n"
            "To shift only one run of a repeating job, use: {move}"
        )
        restore = new.command("edit", "--when", old.when)
        lines.append(sentence.format(restore=restore, move=new.command("move", "WHEN")))
    return lines


def _values(job: Job) -> dict[str, Any]:
    spec = job.spec
    named = (key for key, option in OPTIONS.items() if option.places and key not in TIMING)
    values = {"name": job.name, "when": job.description, "tz": "local" if spec.local_tz else job.tz}
    others = {key: getattr(spec, key, None) for key in named if key != "name"}
    return values | others | {"run": spec.shown_run, "watch": spec.shown_watch}


def _shown(key: str, value: Any) -> str:
    if value is None or value == ():
        return _("(none)")
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if key in OPTIONS and OPTIONS[key].kind == "duration":
        return format_duration(timedelta(seconds=value))
    text = ", ".join(value) if isinstance(value, tuple) else " ".join(str(value).split())
    return text if len(text) <= SHOWN_CHARS or key == "when" else f"{text[:SHOWN_CHARS]}…"
