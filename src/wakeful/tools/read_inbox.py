"""The `read_inbox` tool, for a caller that no result can be pushed to."""

from asyncio import to_thread
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from wakeful.core.messages import Message, as_data, clip
from wakeful.operations.inbox import list_messages
from wakeful.operations.jobs import find_job
from wakeful.operations.listings import each_job
from wakeful.site import Site
from wakeful.timing import format_instant
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Flag, Text, Tool, tool
from wakeful.tools.folders import WITHHELD as JOB_WITHHELD
from wakeful.tools.folders import may_read
from wakeful.views import message_view

PAGE = 10
RESULTS_PER_JOB = 3
MAX_MESSAGE_CHARS = 4000
WITHHELD = (
    "Its text is withheld, as it may quote another folder's job. The person can read it with "
    "`wakeful inbox`, and list_jobs shows how each job stands."
)


def inbox_tool(site: Site, caller: Caller) -> Tool:
    @tool("read_inbox()")
    async def read_inbox(again: Flag = None, job: Text = None) -> Answer:
        """Read new reminders, results, alerts and plans from jobs. Pass them on to the person.

        Results are the latest three of each job in this folder.

        Args:
            again: true gives the latest ones, even if they have been read.
            job: A job's name, for its latest messages alone, read or not.
        """
        if job:
            return await to_thread(_read_job, site, caller, job)
        return await to_thread(_read, site, caller, bool(again))

    return read_inbox


def has_news(site: Site, workdir: Path) -> bool:
    return any(next(_new(site, workdir, urgent), None) for urgent in (True, False))


def _mark(workdir: Path, urgent: bool) -> str:
    """A model keeps its own place in the inbox: what it has read, the person has not."""
    return f"{'alerts' if urgent else 'results'} read:{workdir}"


def _new(site: Site, workdir: Path, urgent: bool) -> Iterator[int]:
    after = int(site.store.mark(_mark(workdir, urgent)) or 0)
    return site.store.recall.inbox_of(
        str(workdir), urgent=urgent, after=after, unseen=True, per_job=RESULTS_PER_JOB
    )


def _take_new(site: Site, workdir: Path) -> list[Message]:
    messages: list[Message] = []
    with site.store.db.batch():
        for urgent in (True, False):
            if ids := sorted(_new(site, workdir, urgent))[: PAGE - len(messages)]:
                site.store.set_mark(_mark(workdir, urgent), str(ids[-1]))
                messages += site.store.recall.messages(ids)
    return messages


def _latest(site: Site, workdir: Path) -> list[Message]:
    of_kind = partial(
        site.store.recall.inbox_of, str(workdir), after=0, unseen=False, per_job=RESULTS_PER_JOB
    )
    alerts = list(islice(of_kind(urgent=True), PAGE // 2))
    return site.store.recall.messages([*alerts, *islice(of_kind(urgent=False), PAGE - len(alerts))])


def _is_readable(site: Site, caller: Caller, message: Message) -> bool:
    """Alerts and reviews come from every folder, and quote prompts, plans and output."""
    if message.name is not None:
        job = site.store.recall.job_of(message)
        return bool(job and may_read(site, caller, job))
    # An alert that names no job can sum up the failures of any.
    jobs = each_job(site, all=True) if message.kind == "alert" else ()
    return all(may_read(site, caller, job) for job in jobs)


def _read(site: Site, caller: Caller, again: bool) -> Answer:
    workdir = caller.workdir
    messages = sorted((_latest if again else _take_new)(site, workdir), key=lambda each: each.id)
    return _answer(site, caller, messages, "The inbox is empty." if again else "Nothing new.")


def _read_job(site: Site, caller: Caller, name: str) -> Answer:
    """Leaves the caller's place in the inbox alone, or other jobs' messages would be skipped."""
    job = find_job(site, name)
    if not may_read(site, caller, job):
        return _answer(site, caller, [], f"{job.name}: {JOB_WITHHELD}")
    messages = list_messages(site, job, limit=PAGE)[::-1]
    return _answer(site, caller, messages, f"The inbox has nothing from {job.name}.")


def _answer(site: Site, caller: Caller, messages: list[Message], if_none: str) -> Answer:
    more = has_news(site, caller.workdir)
    tz, now = site.tz, site.clock.now()
    for each in messages:
        readable = _is_readable(site, caller, each)
        each.text = clip(each.text, MAX_MESSAGE_CHARS) if readable else WITHHELD
    parts = [
        f"{each.kind} from {each.name or 'wakeful'}, {format_instant(each.at, tz, now=now)}:\n"
        + as_data("the inbox", each.text)
        for each in messages
    ]
    text = "\n\n".join(parts) or if_none
    return Answer(text, messages=[message_view(each, tz) for each in messages], more=more)
