"""The heartbeat: gives the agent the workdir's checklist, read afresh at each beat."""

import asyncio
import re
from pathlib import Path

from wakeful.config.documents import check_size, read_text
from wakeful.core.facts import fact
from wakeful.core.jobs import Job
from wakeful.core.runs import Outcome
from wakeful.engine import actions
from wakeful.engine.work import Work
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.habits import CHECKLIST
from wakeful.shell.files import read_file

MAX_BYTES = 64 * 1024

_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"
_NO_TASK = r"#+(?:[^!-~].*)?|[-*+=_\s]*(?:\[[ xX]?\])?|(?:`{3,}|~{3,}) ?[A-Za-z]*"
"""A heading, a rule, a list item with nothing in it, or the edge of a code fence."""
_FRONT_MATTER = r"\A---\n(?:(?!tasks:)[a-z][a-zA-Z_-]*:.*\n(?:[ \t#-].*\n|\n)*?)+?---(?:\n|\Z)"
"""Only YAML fields count, since tasks may stand between two rules as well."""


async def perform(work: Work) -> Outcome:
    path = Path(work.workdir, CHECKLIST)
    if (checklist := await asyncio.to_thread(_read, path, work)) is None:
        return Outcome(state="skipped", reason=fact("no_checklist", path=str(path)))
    if not _has_tasks(checklist):
        return Outcome(state="skipped", reason=fact("empty_checklist", file=CHECKLIST))

    async def act(work: Work, job: Job, outcome: Outcome) -> str | None:
        prompt = f"{job.spec.ask}\n\n{work.node.site.mask(checklist)}"
        return await work.ask(await actions.scheduled_message(work, job, outcome, prompt))

    return await actions.perform(work, act)


def _read(path: Path, work: Work) -> str | None:
    if not path.is_file():
        return None
    # A cloned repository could otherwise have any of the user's files sent to the model.
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise Refused(
            _("{path} is a link that leads out of its folder. Put the file itself there.").format(
                path=path
            )
        )
    if path.is_symlink():  # It may lead to a file that is hidden from the model.
        check_size(path, MAX_BYTES)
        text = read_file(work.access.bounds, path, max_chars=MAX_BYTES)
    else:
        text = read_text(path, max_bytes=MAX_BYTES)
    return tasks_text(text)


def tasks_text(checklist: str) -> str:
    """What the agent is given of a checklist."""
    return "\n".join(re.sub(_COMMENT, "", checklist).splitlines()).strip()


def _has_tasks(checklist: str) -> bool:
    lines = [line.strip() for line in re.sub(_FRONT_MATTER, "", checklist).splitlines()]
    underlined = (bool(re.fullmatch("={3,}", below)) for below in [*lines[1:], ""])
    return any(
        not heading and not re.fullmatch(_NO_TASK, line)
        for line, heading in zip(lines, underlined, strict=False)
    )
