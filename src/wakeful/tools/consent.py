"""What a person is shown before they let a job have their permissions."""

from collections.abc import Mapping
from typing import Any

from wakeful import shell
from wakeful.core.grants import Grants, describe_grants, holds, parse_grants
from wakeful.core.jobs import COMMANDS, Job
from wakeful.operations import Operations

_LABELS = {
    "say": "Text",
    "ask": "Prompt",
    "run": "Command",
    "only_if": "Only if",
    "if_changed": "If changed",
    "check": "Check",
}


def particulars(wake: Operations, job: Job) -> str:
    """Nothing is cut. The terms come before the model's words, which could imitate them."""
    spec = job.spec
    lines = [
        f"When: {job.description} ({job.tz})",
        f"Where: {spec.workdir}",
        f"It may {describe_grants(spec.allow)}.",
        "It shows you a plan before it acts."
        if spec.review
        else "Review is skipped: it acts without showing you a plan.",
        wake.destination(job),
    ]
    if after := [each.name for each in _followers(wake, job) if each.spec.privileged]:
        lines.append(f"Then these run with its result, and your permissions: {', '.join(after)}")
    for key, label in _LABELS.items():
        if text := getattr(spec, key):
            own = " (runs as you)" if key in COMMANDS and key not in spec.model_wrote else ""
            lines.append(f"{label}{own}: " + text.replace("\n", "\n    "))
    return "\n".join(lines)


def reaches_privilege(wake: Operations, job: Job) -> bool:
    """Whether running the job runs anything that a person allowed: in it, or in a job after it."""
    return any(each.spec.privileged for each in (job, *_followers(wake, job)))


def _followers(wake: Operations, job: Job) -> list[Job]:
    found, layer = [], [job]
    while layer := [follower for each in layer for follower in wake.store.jobs.followers(each)]:
        found += layer
    return found


def grants_needed(options: Mapping[str, Any], held: Grants = ()) -> Grants:
    """Those that a call asks for, and with no sandbox one for each command that it names."""
    grants = parse_grants([*held, *options.get("allow", ())])
    named = parse_grants(f"command:{options[key]}" for key in COMMANDS if options.get(key))
    if (lacking := [grant for grant in named if not holds(grants, grant)]) and (
        shell.sandbox_fault()
    ):
        return parse_grants([*grants, *lacking])
    return grants
