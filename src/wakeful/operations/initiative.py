"""Turns the heartbeat, the dream and proactive messages on and off. Each is an ordinary job."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Unpack

from msgspec.structs import replace

from wakeful.core.jobs import Job, conversation_key
from wakeful.core.messages import LAST, MAIN
from wakeful.errors import NotFound, Refused
from wakeful.operations.drafting import Author
from wakeful.operations.editing import Editing
from wakeful.operations.lifecycle import Lifecycle
from wakeful.operations.options import Options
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


class Initiative(Editing, Lifecycle):
    def turn_on(
        self,
        habit: Habit,
        when: str | None = None,
        *,
        author: Author = "program",
        **options: Unpack[Options],
    ) -> Job:
        """If it is on already, only what is given changes. `when` may be a bare "6h"."""
        if options.get("say") or options.get("run"):
            raise Refused(f"The {habit} asks the agent, so it takes no say or run.")
        given: dict[str, Any] = {**options, **({"when": _when(habit, when)} if when else {})}
        draft = self.draft(author=author, **{"quiet": True, **DEFAULTS[habit], **given})
        workdir, schedule = draft.spec.workdir, draft.schedule
        if not schedule.recurring or isinstance(schedule.rule, Idle) != (habit == "proactive"):
            raise Refused(f'The {habit} needs a schedule such as "{DEFAULTS[habit]["when"]}".')
        if habit == "heartbeat":
            _write_template(Path(workdir, CHECKLIST))
        with self.store.write():
            if job := self._habit_of(habit, workdir):
                job = self.edit(job, author=author, **given) if given else job
                return self.resume(job)
            names = (habit, f"{habit}-{Path(workdir).name}"[:80], f"{habit}-{draft.id}")
            draft.spec = replace(draft.spec, routine=habit, origin=conversation_key(MAIN, workdir))
            draft.name = draft.name or next(n for n in names if not self.store.jobs.live(n))
            return self.save(draft)

    def turn_off(self, habit: Habit, *, workdir: str | None = None) -> Job:
        """Ends this folder's, or else the only one there is."""
        here = self.draft("now", ask=habit, workdir=workdir).spec.workdir
        with self.store.write():
            if job := self._habit_of(habit, here):
                return self.cancel(job)
            if not (others := self._habits(habit)):
                raise NotFound(f"The {habit} is not on.")
            if len(others) > 1:
                listed = "; ".join(f"{j.command('cancel')} ({j.spec.workdir})" for j in others)
                raise Refused(f"The {habit} is not on in {here}. For the others: {listed}")
            return self.cancel(others[0])

    def _habit_of(self, habit: Habit, workdir: str) -> Job | None:
        return next((job for job in self._habits(habit) if job.spec.workdir == workdir), None)

    def _habits(self, habit: Habit) -> list[Job]:
        return self.store.jobs.live_with("routine", habit)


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
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None
