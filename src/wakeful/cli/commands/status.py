"""`status`: open problems, what is running, what is next, and today's spending."""

from collections.abc import Iterator
from datetime import datetime

from wakeful.cli.command import FAILED, OK, Call, command
from wakeful.cli.descriptions import about, moment
from wakeful.cli.output import heading, indented, one_line
from wakeful.language import _, ngettext, pgettext
from wakeful.operations.status import MOST_COUNTED, Status
from wakeful.operations.usage import cost_text
from wakeful.timing import format_relative
from wakeful.views.reports import status_view

MOST_RUNNING = 10
PROBLEM_CHARS = 400


@command(examples=("status", "status --json"))
def status(call: Call) -> int:
    """The exit status is 1 if there is a problem."""
    wake = call.wake
    status, tz = wake.status(), wake.site.tz
    text = "\n\n".join(_sections(status, tz, wake.clock.now()))
    call.answer(status_view(status, tz), text)
    return FAILED if status.problems else OK


def _sections(status: Status, tz: str, now: datetime) -> Iterator[str]:
    problems = [
        f"- {one_line(words.text, PROBLEM_CHARS)}\n{indented(words.fix or '')}".rstrip()
        for _, words in status.problems
    ]
    form = ngettext("{count} problem:", "{count} problems:", len(problems))
    yield "\n".join(
        [form.format(count=len(problems)) if problems else _("No problems."), *problems]
    )

    running = [
        _("{name}: started {when}").format(
            name=run.name or _("your message"), when=format_relative(run.started or now, now)
        )
        for run in status.running
    ]
    if (rest := len(running) - MOST_RUNNING) > 0:
        running[MOST_RUNNING:] = [_("and {count:,} more").format(count=rest)]
    coming = [about(job.name, moment(job.next or now, tz, now)) for job in status.next]
    for title, lines in (
        (pgettext("status", "Running"), running),
        (pgettext("status", "Next"), coming),
    ):
        if lines:
            yield f"{heading(title)}\n" + indented("\n".join(lines))

    today = status.today
    lines = [
        _(
            "Cost today: {cost} (limit ${daily_usd:,.2f}). Tokens: {tokens:,} of {daily_tokens:,}."
        ).format(
            cost=cost_text(today),
            daily_usd=status.daily_usd,
            tokens=today.tokens,
            daily_tokens=status.daily_tokens,
        )
    ]
    if status.reviews:
        lines.append(
            _("Waiting for your review: {count}. See: wakeful list").format(
                count=_many(status.reviews)
            )
        )
    if status.unread:
        lines.append(
            _("Unread messages: {count}. See: wakeful inbox").format(count=_many(status.unread))
        )
    yield "\n".join(lines)


def _many(count: int) -> str:
    return _("{count:,} or more").format(count=count) if count == MOST_COUNTED else f"{count:,}"
