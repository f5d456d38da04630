"""Turns the heartbeat, the dream and proactive messages on and off. Each is an ordinary job."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Unpack

from msgspec.structs import replace

from wakeful.core.jobs import Job, conversation_key
from wakeful.core.messages import LAST, MAIN
from wakeful.core.options import Options
from wakeful.errors import NotFound, Refused
from wakeful.language import _, pgettext
from wakeful.operations.additions import draft_job, save_job
from wakeful.operations.drafts import Author
from wakeful.operations.edits import edit_job
from wakeful.operations.lifecycle import cancel_job, resume_job
from wakeful.operations.watches import first_look
from wakeful.site import Site
from wakeful.timing import Idle, parse_duration

Habit = Literal["heartbeat", "dream", "proactive"]

CHECKLIST = "HEARTBEAT.md"
TEMPLATE = """\
# Heartbeat

<!--
At each beat the agent reads this file, and tells you only what needs your attention.
While it holds only headings and comments, no model is called. Write your checks below, such as:

- Is there uncommitted work that is more than a day old?
- 日志里有新的报错吗？
-->
"""

DEFAULTS: dict[Habit, dict[str, Any]] = {
    "heartbeat": {
        "when": "every 6h",
        "ask": f"Work through this checklist from {CHECKLIST}. Call notify only for what needs "
        "the owner's attention, and not for what you have reported already unless it has changed.",
    },
    "dream": {
        "when": "every day at 23:00",
        "ask": "Bring your long-term memory up to date.",
    },
    "proactive": {
        "when": "idle 30m",
        "ask": "The person has gone quiet. If one short follow-up to this conversation would "
        "really help them, send it with notify, in their language. Usually none is needed.",
        "to": LAST,
    },
}


def turn_on(
    site: Site,
    habit: Habit,
    when: str | None = None,
    *,
    author: Author = "program",
    **options: Unpack[Options],
) -> Job:
    """If it is on already, only what is given changes. `when` may be a bare "6h"."""
    if options.get("say") or options.get("run"):
        sentence = _("The {habit} asks the agent, so it takes no say or run.")
        raise Refused(sentence.format(habit=habit_name(habit)))
    given: dict[str, Any] = {**options, **({"when": _when(habit, when)} if when else {})}
    draft = draft_job(site, author=author, **{"quiet": True, **DEFAULTS[habit], **given})
    workdir, schedule = draft.spec.workdir, draft.schedule
    if not schedule.recurring or isinstance(schedule.rule, Idle) != (habit == "proactive"):
        sentence = _('The {habit} needs a schedule such as "{example}".')
        raise Refused(sentence.format(habit=habit_name(habit), example=DEFAULTS[habit]["when"]))
    if habit == "heartbeat":
        _write_template(Path(workdir, CHECKLIST))
    looks = first_look(site, draft) or None
    with site.store.write():
        if job := habit_of(site, habit, workdir):
            job = edit_job(site, job, author=author, looks=looks, **given) if given else job
            return resume_job(site, job)
        names = (habit, f"{habit}-{Path(workdir).name}"[:80], f"{habit}-{draft.id}")
        draft.spec = replace(draft.spec, routine=habit, origin=conversation_key(MAIN, workdir))
        draft.name = draft.name or next(n for n in names if not site.store.jobs.live(n))
        return save_job(site, draft, looks)


def turn_off(site: Site, habit: Habit, *, workdir: str | None = None) -> Job:
    """Ends this folder's, or else the only one there is."""
    here = draft_job(site, "now", ask=habit, workdir=workdir).spec.workdir
    with site.store.write():
        if job := habit_of(site, habit, here):
            return cancel_job(site, job)
        if not (others := _habits(site, habit)):
            raise NotFound(_("The {habit} is not on.").format(habit=habit_name(habit)))
        if len(others) > 1:
            listed = "; ".join(f"{j.command('cancel')} ({j.spec.workdir})" for j in others)
            sentence = _("The {habit} is not on in {folder}. For the others: {commands}")
            raise Refused(sentence.format(habit=habit_name(habit), folder=here, commands=listed))
        return cancel_job(site, others[0])


def habit_name(habit: Habit) -> str:
    names = {
        "heartbeat": pgettext("habit", "heartbeat"),
        "dream": pgettext("habit", "dream"),
        "proactive": pgettext("habit", "proactive"),
    }
    return names[habit]


def habit_of(site: Site, habit: Habit, workdir: str) -> Job | None:
    return next((job for job in _habits(site, habit) if job.spec.workdir == workdir), None)


def _habits(site: Site, habit: Habit) -> list[Job]:
    return site.store.jobs.live_with("routine", habit)


def _when(habit: Habit, text: str) -> str:
    with suppress(Refused):
        parse_duration(text)
        return f"{'idle' if habit == 'proactive' else 'every'} {text}"
    return text


def _write_template(path: Path) -> None:
    try:
        with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
            file.write(TEMPLATE)
    except OSError as error:
        sentence = _("Cannot write {path}: {error}.")
        raise Refused(sentence.format(path=path, error=error.strerror)) from None
