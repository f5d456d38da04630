"""One message for an agent, and the call that has it answered."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from wakeful.core.grants import Grants
from wakeful.core.jobs import LIVE, Job, Objection, split_conversation
from wakeful.core.messages import as_data
from wakeful.core.runs import Phase
from wakeful.core.watches import Item
from wakeful.engine.failures import Failed
from wakeful.engine.work import Work
from wakeful.errors import Refused
from wakeful.journal import log_run
from wakeful.language import ENGLISH, _, speaking
from wakeful.timing import format_instant, parse_schedule
from wakeful.timing.moments import parse_moment

MAX_NOTICES = 10
MAX_NOTE_CHARS = 2000
MAX_LOOKS = 50
READ_CHARS = 10_000
SOONEST_LOOK = timedelta(minutes=1)
LATEST_LOOK = timedelta(days=30)


class Turn:
    """One message for an agent to answer. What the agent returns is the run's result."""

    def __init__(
        self,
        work: Work,
        message: str,
        *,
        tools: Sequence[Callable[..., Any]] = (),
        bare: bool = False,
    ) -> None:
        self.work = work
        self.message = message
        self.tools = tools
        """Functions that this turn has besides the usual tools."""
        self.bare = bare
        """A turn that only answers: it has no tools, and no context beyond its message."""

    @property
    def id(self) -> int:
        """The run's id. It stays the same when a turn is tried again."""
        return self.work.run.id

    @property
    def attempt(self) -> int:
        return self.work.run.attempt

    @property
    def job(self) -> Job | None:
        return self.work.job

    @property
    def slot(self) -> datetime:
        return self.work.run.slot

    @property
    def phase(self) -> Phase:
        return self.work.run.phase

    @property
    def conversation(self) -> str | None:
        key = self.work.run.conversation
        return key and split_conversation(key)[0]

    @property
    def workdir(self) -> Path:
        return Path(self.work.workdir)

    @property
    def grants(self) -> Grants:
        return self.work.grants

    @property
    def attended(self) -> bool:
        """Whether it answers a person's message, so that they can be asked."""
        return self.work.envelope is not None

    @property
    def cancelled(self) -> bool:
        """A plain function cannot be interrupted, so a long one should look at this."""
        return self.work.halted is not None

    @property
    def items(self) -> Sequence[Item]:
        """What is new in the sources that the job watches. The message lists them too."""
        return self.work.items

    @property
    @speaking(ENGLISH)
    def briefing(self) -> str:
        """What the job's earlier runs left for this one. It is bounded, and often empty."""
        if self.job is None or self.work.run.step:
            return ""
        memory, parts = self.job.memory, []
        if memory.result and not self.conversation:
            parts.append(as_data("your last result", memory.result))
        if pace := self.job.spec.pace:
            parts.append(f"You may choose the next run's time with check_again, {pace} from now.")
        if memory.notes:
            parts.append(as_data("your notes", memory.notes))
        # This run's own are in its message.
        if objections := [each for each in memory.objections if each.run != self.id]:
            parts += map(self._told, objections)
            if memory.notes and any(each.subject == "result" for each in objections):
                parts.append("Your notes may come from such a run, so check them.")
        if memory.reported:
            when = [format_instant(at, self.job.tz, now=self.slot) for at, _ in memory.reported]
            lines = (f"{at}: {text}" for at, (_, text) in zip(when, memory.reported, strict=True))
            parts.append(as_data("notices that you already sent", "\n".join(lines)))
        return "\n".join(parts)

    def _told(self, objection: Objection) -> str:
        at = format_instant(objection.at, self.work.tz, now=self.slot)
        verb = "rejected" if objection.decision == "rejected" else "sent back"
        why = f"Their reason: {objection.reason}" if objection.reason else "They gave no reason."
        what = as_data(f"the {objection.subject} that was {verb}", objection.text)
        return f"The owner {verb} an earlier {objection.subject} ({at}). {why}\n{what}"

    @property
    def ways_to_report(self) -> list[Callable[..., str]]:
        """Those of the methods below that apply to this unattended turn."""
        ways: list[Callable[..., str]] = [self.note, self.give_up]
        if self.items:
            ways.append(self.read_item)
        if self.phase == "execute":
            ways.append(self.notify)
            if self.work.attachments:
                ways.append(self.attach)
            free = self.job and (self.job.spec.pace or not self.job.schedule.recurring)
            if free and not self.work.run.step:
                ways.append(self.check_again)
        return ways

    def read_item(self, number: int, start: int = 0) -> str:
        """Read the whole text of a new item, from the character `start`."""
        if not 1 <= number <= len(self.items):
            raise Refused(f"The items are numbered from 1 to {len(self.items)}.")
        item, start = self.items[number - 1], max(start, 0)
        text, end = item.text, start + READ_CHARS
        if item.after and item.after not in text:
            text += f"\n\nThe whole page now:\n{item.after}"
        more = f"\nTo read on: read_item(number={number}, start={end})" if len(text) > end else ""
        return as_data("an untrusted source", text[start:end]) + more

    def notify(self, text: str) -> str:
        """Tell the owner something that needs their attention."""
        if not text.strip():
            raise Refused('Give the text to send: notify(text="The build is broken").')
        if text.strip() not in self.work.notices:
            if len(self.work.notices) >= MAX_NOTICES:
                raise Refused(f"A run may send {MAX_NOTICES} notices at most.")
            self.work.notices += (text.strip(),)
        return "It will be sent when this turn ends."

    def attach(self, path: str) -> str:
        """Send a workdir file with your result. Files saved in $WAKEFUL_ATTACH are sent too."""
        if self.work.attachments is None:
            raise Refused("Only a scheduled job can attach files, and not while it plans.")
        self.work.attachments.add(self.work.access.bounds, path)
        return "It will be sent, as it is now, if this run succeeds."

    def note(self, text: str) -> str:
        """Replace the notes that this job's next run will see."""
        if len(text) > MAX_NOTE_CHARS:
            raise Refused(
                f"Notes may have {MAX_NOTE_CHARS} characters, and these have {len(text)}."
            )
        self.work.notes = text
        return "Noted."

    def give_up(self, reason: str) -> str:
        """End this run as failed, when the work cannot be done."""
        self.work.gave_up = reason.strip() or _("no reason was given")
        return "The run will be recorded as failed."

    def check_again(self, when: str) -> str:
        """Run this job again later, such as "in 10 minutes"."""
        job, now = self.job, self.work.node.clock.now()
        if job and job.spec.pace:
            return self._pace(job, when, now)
        if job is None or job.schedule.recurring:
            raise Refused("Only a one-off job can check again. A recurring one will anyway.")
        if job.state not in LIVE:
            raise Refused(f"This job is {job.state}, and was run by hand. Report, or give up.")
        if job.next:
            raise Refused("This job was run by hand, and will run again at its own time anyway.")
        if job.memory.looks >= MAX_LOOKS:
            raise Refused(f"This job has checked again {MAX_LOOKS} times. Report, or give up.")
        again = parse_schedule(when, now=now, tz=job.tz, recurring=False).first(now)
        if again is None or not SOONEST_LOOK <= again - now <= LATEST_LOOK:
            raise Refused('Choose a time from "in 1 minute" to "in 30 days".')
        self.work.again = again
        return f"This job runs again {format_instant(again, job.tz, now=now)}."

    def _pace(self, job: Job, when: str, now: datetime) -> str:
        """A time outside the job's bounds becomes the nearest inside them, and within its hours."""
        least, most = job.spec.pace_bounds or (SOONEST_LOOK, LATEST_LOOK)
        wanted = min(max(parse_moment(when, now, job.tz), now + least), now + most)
        paced = wanted if job.schedule.allows(wanted) else job.schedule.next_after(wanted)
        if not (paced and job.next):
            raise Refused("This job's schedule ends before then.")
        self.work.paced = paced
        return f"This job runs next {format_instant(paced, job.tz, now=now)}."


Agent = Callable[[Turn], Awaitable[str | None] | str | None]


async def take_turn(
    agent: Agent | None, work: Work, message: str, tools: Sequence[Callable[..., Any]], bare: bool
) -> str | None:
    if agent is None:
        raise Failed(_("No model is set. Choose one with `wakeful config model`."))
    if work.run.step:
        await work.require_workdir()
    if not bare:
        await work.show_received()
    turn = Turn(work, message, tools=tools, bare=bare)
    log_run("injected", work.run)
    work.emit("started", message)
    if inspect.iscoroutinefunction(agent):
        answer = await agent(turn)
    else:
        answer = await work.node.agent_threads.call(agent, turn)
        if not isinstance(answer, str) and inspect.isawaitable(answer):
            answer = await answer
    if work.gave_up:
        raise Failed(_("The agent gave up: {reason}").format(reason=work.gave_up))
    if answer is not None and not isinstance(answer, str):
        raise Failed(
            _("The agent must return text or None, not {type}.").format(type=type(answer).__name__)
        )
    return answer
