"""Says what a change of the zone setting means for the jobs."""

from collections.abc import Sequence

from wakeful.core.jobs import Job
from wakeful.language import _

MOST_NAMED = 10


def zone_changed(before: str, tz: str, moved: Sequence[Job], staying: Sequence[Job]) -> str:
    lines = [_("Your time zone is now {tz}.").format(tz=tz)]
    if moved:
        lines.append(_("These jobs follow it: {names}").format(names=_names(moved)))
    if staying:
        sentence = _("These jobs stay on {zone} time: {names}\nTo move one with you: {command}")
        command = staying[0].command("edit", "--tz", "local")
        lines.append(sentence.format(zone=before, names=_names(staying), command=command))
    return "\n".join(lines)


def _names(jobs: Sequence[Job]) -> str:
    return ", ".join(job.name for job in jobs[:MOST_NAMED]) + ", …" * (len(jobs) > MOST_NAMED)
