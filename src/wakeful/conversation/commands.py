"""The slash commands that work at every door. None calls a model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from wakeful.conversation import slash
from wakeful.conversation.reminders import add_reminder
from wakeful.conversation.session import Session, as_typed
from wakeful.core.choices import for_review
from wakeful.core.jobs import Job
from wakeful.core.messages import Draft
from wakeful.core.runs import Review, Run
from wakeful.errors import NotFound, Refused
from wakeful.language import N_, _, joined, pgettext
from wakeful.memory import SCOPES
from wakeful.operations import lifecycle, memory, reviews
from wakeful.operations.explanations import explain_job
from wakeful.operations.jobs import find_job
from wakeful.operations.listings import each_job, get_run, list_jobs
from wakeful.operations.occurrences import move_job, skip_job
from wakeful.operations.receipts import confirmation, prospects_of, title
from wakeful.operations.reminders import confirm_job, snooze_job
from wakeful.operations.sharing import may_run_rewritten_code
from wakeful.operations.status import current_status
from wakeful.operations.usage import cost_text
from wakeful.site import Site
from wakeful.text.chats import decided
from wakeful.text.states import state_name
from wakeful.text.terms import under_review
from wakeful.timing import format_instant

STARTED_AFRESH = N_("The conversation starts afresh. Its jobs carry on.")
LISTED = 20
NAME_WORDS = 6

Decision = Literal["approve", "reject", "rework"]


class Request(NamedTuple):
    session: Session
    name: str
    words: list[str]
    sent: datetime

    def job(self) -> Job:
        if not self.words:
            raise Refused(_("Name the job: /{name} JOB. /jobs lists them.").format(name=self.name))
        return self.find(" ".join(self.words))

    def job_and_time(self) -> tuple[Job, str]:
        """A job's name may have several words, so the longest that names one is taken."""
        for end in range(min(len(self.words), NAME_WORDS), 1, -1):
            with suppress(Refused):
                return self.find(" ".join(self.words[:end])), " ".join(self.words[end:])
        return self._replace(words=self.words[:1]).job(), " ".join(self.words[1:])

    def find(self, name: str) -> Job:
        """A group is told nothing of a job that was not made there, not even that it exists."""
        if not self.in_group:
            return find_job(self.session.site, name)
        with suppress(Refused, NotFound):
            if self.was_made_here(job := find_job(self.session.site, name)):
                return job
        raise Refused(
            _('No job "{name}" was made here. For your other jobs, write in private.').format(
                name=name
            )
        )

    def was_made_here(self, job: Job) -> bool:
        """A chat has another conversation for each workdir that its connection has had."""
        chats = self.session.site.store.chats
        return chats.of(job.spec.origin) == chats.of(self.session.key)

    @property
    def in_group(self) -> bool:
        return self.session.site.store.chats.is_shared(self.session.key)


class Command(NamedTuple):
    usage: str
    summary: str
    perform: Callable[[Request], str | Draft]


async def take(
    session: Session,
    line: str,
    *,
    key: str | None = None,
    sent: datetime | None = None,
    files: tuple[str, ...] = (),
) -> Run | None:
    """Queues a message and returns its run, or performs a command and stores its receipt."""
    if (words := slash.parse(line, SHARED)) is None:
        return await session.send(line, key=key, sent=sent, files=files)
    if files:
        raise Refused(_("A command takes no files. Send them with a message."))
    await perform_once(session, words, key=key, sent=sent)
    return None


async def perform_once(
    session: Session, words: list[str], *, key: str | None, sent: datetime | None
) -> None:
    work = partial(_perform, session, words, sent)
    await session.once(work, key=key, repeatable=words[0] == "approve")


async def perform(session: Session, words: list[str]) -> str:
    """Returns what to tell the person, for a door that shows it at once."""
    return as_typed(await asyncio.to_thread(_perform, session, words, None))


def _perform(session: Session, words: list[str], sent: datetime | None) -> str | Draft:
    name, *rest = words
    return SHARED[name].perform(Request(session, name, rest, sent or session.site.clock.now()))


def _help(request: Request) -> str:
    line = pgettext("help", "{command}: {summary}")
    lines = [
        line.format(command=f"/{name} {each.usage}".strip(), summary=_(each.summary))
        for name, each in SHARED.items()
    ]
    return "\n".join([*lines, _("Anything else goes to the agent.")])


def _new(request: Request) -> str:
    if request.words:
        raise Refused(_("/new takes no arguments. To add a job, tell the agent, or use /remind."))
    with request.session.site.store.write():
        if request.session.clear():
            return _("The conversation starts afresh once your earlier messages are answered.")
    return _(STARTED_AFRESH)


def _stop(request: Request) -> str:
    site = request.session.site
    if not request.words:
        with site.store.write():
            dropped, busy = request.session.drop_waiting(), request.session.stop_turn()
        if dropped:
            return _(
                "Stopping. Messages that were waiting, and will not be answered: {dropped}."
            ).format(dropped=dropped)
        return _("Stopping.") if busy else _("Nothing is under way here.")
    if lifecycle.stop_job(site, job := request.job()):
        return _("Stopping {name}. The job stays.").format(name=job.name)
    return _("{name} has no run under way or waiting, so nothing was stopped.").format(
        name=job.name
    )


def _remind(request: Request) -> str:
    return add_reminder(request.session, " ".join(request.words), request.sent)


def _jobs(request: Request) -> str:
    site = request.session.site
    search = " ".join(request.words) or None
    if request.in_group:
        own = (job for job in each_job(site, search=search) if request.was_made_here(job))
        jobs = list(islice(own, LISTED + 1))
    else:
        jobs = list_jobs(site, search=search, limit=LISTED + 1)
    lines = [_job_line(job, site.clock.now()) for job in jobs[:LISTED]]
    if len(jobs) > LISTED:
        lines.append(_("There are more. To search them: /jobs TEXT"))
    return "\n".join(lines) or _("There are no such jobs.")


def _job_line(job: Job, now: datetime) -> str:
    if job.state != "active":
        return _("{job}, {state}").format(job=title(job), state=state_name(job.state))
    if not job.next:
        return title(job)
    return _("{job}, next {time}").format(
        job=title(job) if job.schedule.recurring else job.name,
        time=format_instant(job.next, job.tz, now=now),
    )


def _status(request: Request) -> str:
    if request.in_group:
        raise Refused(_("The status covers all your jobs, so ask for it in private."))
    status = current_status(request.session.site)
    lines = [joined([words.text, words.fix]) for _problem, words in status.problems]
    lines = lines or [_("No problems.")]
    if running := [run.name for run in status.running if run.name]:
        lines.append(_("Running: {names}").format(names=", ".join(running[:LISTED])))
    if status.reviews:
        lines.append(
            _("Waiting for your review: {reviews}. To see the first: /approve").format(
                reviews=status.reviews
            )
        )
    return "\n".join(
        [
            *lines,
            _("Cost today: {cost} (limit ${budget:,.2f}).").format(
                cost=cost_text(status.today), budget=status.daily_usd
            ),
        ]
    )


def _memory(request: Request) -> str:
    if request.in_group:
        raise Refused(_("The memory is private, so use /memory in a private chat."))
    site, workdir = request.session.site, request.session.workdir
    about = next((scope for scope in SCOPES if f"--{scope}" in request.words), None)
    match [word for word in request.words if word != f"--{about}"]:
        case [] | ["list" | "show"]:
            return memory.in_words(memory.read_memory(site, workdir=workdir))
        case ["add", *words]:
            text = " ".join(words)
            return memory.remember(site, text, about=about or "person", workdir=workdir).receipt
        case ["forget", *words]:
            return memory.forget(site, " ".join(words), about=about, workdir=workdir).receipt
    raise Refused(_("Write /memory, /memory add [--project] TEXT, or /memory forget TEXT."))


def _why(request: Request) -> str:
    found = explain_job(request.session.site, request.job())
    return "\n".join([title(found.job), *found.past, *found.next])


def _change(change: lifecycle.Change, request: Request) -> str:
    job = lifecycle.CHANGES[change](request.session.site, request.job())
    return _("{name} is {state}.").format(name=job.name, state=state_name(job.state))


def _reschedule(change: Callable[[Site, Job, str], Job], request: Request) -> str:
    site, (job, time) = request.session.site, request.job_and_time()
    return prospects_of(site, change(site, job, time.removeprefix("--until ")))


def _skip(site: Site, job: Job, day: str) -> Job:
    return skip_job(site, job, undo=True) if day.lstrip("-") == "undo" else skip_job(site, job, day)


def _pause(request: Request) -> str:
    if request.job_and_time()[1]:
        return _reschedule(lifecycle.pause_job, request)
    return _change("pause", request)


def _done(request: Request) -> str:
    site = request.session.site
    return confirmation(site, confirm_job(site, request.job()))


def _run(request: Request) -> str:
    job = request.job()
    run_now(request.session, job)
    return _("{name} is queued to run now.").format(name=job.name)


def run_now(session: Session, job: Job) -> None:
    if session.envelope.limits.confined and may_run_rewritten_code(session.site.store, job):
        raise Refused(
            _(
                "{name} runs outside the sandbox, and what it runs may have changed since "
                "it ended. Run it in the terminal: {command}"
            ).format(name=job.name, command=job.command("run"))
        )
    lifecycle.run_job(session.site, job)


def _review(decision: Decision, request: Request) -> str | Draft:
    """Nothing is approved without its version, which only the text of the review gives."""
    site, words, version = request.session.site, list(request.words), None
    if "--version" in words:
        at = words.index("--version")
        if not "".join(words[at + 1 : at + 2]).isdecimal():
            raise Refused(_("--version takes the number that the review shows."))
        version = int(words[at + 1])
        del words[at : at + 2]
    if words:
        job = request.find(words[0])
    elif (
        decision == "approve"
        and not request.in_group
        and (pending := reviews.pending_reviews(site))
    ):
        job, version = find_job(site, get_run(site, pending[0].run).job or ""), None
    else:
        raise Refused(
            _("Name a job that waits for review: /{decision} JOB").format(decision=decision)
        )
    review = reviews.find_review(site, job, version, revised=True)
    if decision == "approve" and version is None:
        text = under_review(job, review, reviews.terms_of(site, job, review))
        return Draft("review", text, choices=for_review(job, review))
    return decide(request.session, decision, job, review, " ".join(words[1:]))


def decide(session: Session, decision: Decision, job: Job, review: Review, reason: str) -> str:
    site, by, where, version = session.site, session.name, session.place, review.version
    if decision == "approve":
        reviews.approve(site, job, version=version, by=by, where=where)
    else:
        turn_down = reviews.reject if decision == "reject" else reviews.rework
        turn_down(site, job, reason, version=version, by=by, where=where)
    return decided(decision, review, job.name)


SHARED = {
    "remind": Command("WHEN TEXT", N_("Set a reminder (needs no model)"), _remind),
    "jobs": Command("[TEXT]", N_("List the jobs"), _jobs),
    "status": Command("", N_("Show problems, what is running, and spending"), _status),
    "why": Command("JOB", N_("Say why a job ran or did not"), _why),
    "run": Command("JOB", N_("Run a job now"), _run),
    "snooze": Command(
        "JOB [WHEN]", N_("Repeat its last message later"), partial(_reschedule, snooze_job)
    ),
    "done": Command("JOB", N_("Confirm its last message"), _done),
    "skip": Command(
        "JOB [DATE]", N_("Skip its next run, or all runs on one day"), partial(_reschedule, _skip)
    ),
    "move": Command("JOB WHEN", N_("Move only its next run"), partial(_reschedule, move_job)),
    "pause": Command("JOB [until WHEN]", N_("Pause a job"), _pause),
    "resume": Command("JOB", N_("Let it run again"), partial(_change, "resume")),
    "cancel": Command("JOB", N_("End a job"), partial(_change, "cancel")),
    "approve": Command(
        "[JOB]", N_("Show a plan or a result to approve"), partial(_review, "approve")
    ),
    "reject": Command("JOB [REASON]", N_("Reject it"), partial(_review, "reject")),
    "rework": Command("JOB REASON", N_("Send it back"), partial(_review, "rework")),
    "stop": Command("[JOB]", N_("Stop the answer and any waiting messages, or a job's run"), _stop),
    "memory": Command("[add TEXT | forget TEXT]", N_("Show or change what is remembered"), _memory),
    "new": Command("", N_("Start the conversation afresh; its jobs carry on"), _new),
    "help": Command("", N_("List these"), _help),
}
