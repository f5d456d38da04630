"""Jobs, runs, reviews and messages in words, the same for every command."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from wakeful.cli.output import indented, inert, spelled_out, table
from wakeful.core.facts import BY_HAND
from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.runs import Review, Run
from wakeful.language import _, ngettext, pgettext
from wakeful.text.files import with_files
from wakeful.text.states import state_name
from wakeful.text.terms import announcement
from wakeful.timing import format_duration, format_instant, format_relative

if TYPE_CHECKING:
    from wakeful.api import Wakeful
    from wakeful.routines.mission.progress import Progress


def moment(instant: datetime, tz: str, now: datetime) -> str:
    return _("{instant}, {relative}").format(
        instant=format_instant(instant, tz, now=now), relative=format_relative(instant, now)
    )


def state_of(run: Run) -> str:
    state = state_name(run.state)
    if run.count > 1:
        return _("{state} ({count:,} times)").format(state=state, count=run.count)
    planning = run.phase == "plan" and run.state in ("queued", "running", "review")
    return _("{state} (plan)").format(state=state) if planning else state


def kind_of(message: Message) -> str:
    return {
        "result": pgettext("label", "result"),
        "notice": pgettext("label", "notice"),
        "alert": pgettext("label", "alert"),
        "review": state_name("review"),
    }[message.kind]


def waiting_review(name: str, review: Review, command: str) -> str:
    if review.phase == "plan":
        return _("{name} has a plan for you: {command}").format(name=name, command=command)
    return _("{name} has a result for you: {command}").format(name=name, command=command)


def about(name: str, text: str) -> str:
    return _("{name}: {text}").format(name=name, text=text)


def took(run: Run) -> str:
    if not (run.started and run.finished):
        return ""
    span = run.finished - run.started
    return _("<1 second") if span < timedelta(seconds=1) else format_duration(span)


def headline(run: Run) -> str:
    """Sums up a run, such as "backup: done (run 12, 3 seconds)"."""
    facts = [_("run {id}").format(id=run.id), took(run)]
    if tries := run.retried + run.crashes:
        facts.append(_("attempt {number}").format(number=tries + 1))
    if run.tokens:
        facts.append(
            ngettext("{count} token", "{count} tokens", run.tokens).format(count=run.tokens)
        )
    line = _("{name}: {state} ({facts})").format(
        name=run.name,
        state=state_of(run),
        facts=pgettext("clauses", ", ").join(filter(None, facts)),
    )
    return about(line, run.reason) if run.reason and run.cause != BY_HAND else line


def review_text(wake: "Wakeful", job: Job, review: Review) -> str:
    return spelled_out(announcement(job, review, wake.terms(job, review)))


def message_body(message: Message) -> str:
    """Indents a message, so that it cannot pass for a heading or a line of the log."""
    text = with_files(message.text, message.extras)
    return indented(spelled_out(text) if message.kind == "review" else inert(text))


def progress_text(progress: "Progress") -> str:
    from wakeful.routines.mission.wording import story_row, summary

    heads = (_("STORY"), _("STATE"), _("ATTEMPTS"), _("TOKENS"), _("COST"), _("TITLE"))
    rows = [story_row(each) for each in progress.stories.values()]
    return f"{table(heads, rows)}\n{summary(progress)}" if rows else summary(progress)


def jobs_counted(count: int) -> str:
    return ngettext("{count} job", "{count} jobs", count).format(count=count)
