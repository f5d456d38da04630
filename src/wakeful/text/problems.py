"""Puts a problem into words: what is wrong, what to do, and that it has ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from wakeful.core.commands import command_line
from wakeful.core.needs import describe_need
from wakeful.core.problems import Problem, Record
from wakeful.language import N_, _, joined, ngettext
from wakeful.timing import format_instant
from wakeful.timing.display import listed

MOST_LISTED = 10

_MEND_CHANNEL = N_(
    "`wakeful channel test {channel}` tries again; `wakeful channel add {channel} URL` replaces it."
)
_OF_BOTS = {
    "unpaired": (
        N_('No account is paired with the channel "{channel}", so it reaches nobody.'),
        N_("For a new code: wakeful connect {app} --name {channel}"),
    ),
    "revoked": (
        N_(
            'The chat app has refused the channel "{channel}", so your messages there do not '
            "arrive. {detail}"
        ),
        N_("To give it a new token: wakeful connect {app} --name {channel} --token TOKEN"),
    ),
    "shared": (
        N_('Another program takes the messages of the bot behind "{channel}". {detail}'),
        N_("Stop that program, or make a new bot and connect it."),
    ),
    "deaf": (
        N_('wakeful cannot listen on the channel "{channel}", and keeps trying. {detail}'),
        N_("Check the network and any proxy."),
    ),
}
"""What is wrong with a chat app's connection, and what to do."""
_COMMANDS = {
    **{verb: (verb,) for verb in ("show", "stop", "why", "resume", "cancel", "archive", "edit")},
    "edit_when": ("edit", "--when"),
    "edit_overlap": ("edit", "--overlap", "skip"),
}
"""The commands about a problem's job, by their placeholders."""


class Words(NamedTuple):
    text: str
    fix: str | None = None

    def __str__(self) -> str:
        return f"{self.text}\n{self.fix}" if self.fix else self.text


def describe(problem: Problem, tz: str, now: datetime) -> Words:
    text, fix = _sentences(problem)
    commands = {
        key: command_line(problem.name, problem.subject, *words) for key, words in _COMMANDS.items()
    }
    values = {
        "name": problem.name,
        "channel": problem.subject,
        "detail": problem.detail,
        "count": problem.count,
        "at": format_instant((problem.at or now).replace(second=0, microsecond=0), tz, now=now),
        "others": ", ".join(name or _("your message") for name in problem.others),
        "app": "".join(problem.others[:1]),
        "senders": listed(problem.others or [""]),
    }
    if problem.kind == "unserved":
        values |= {"need": describe_need(problem.detail), "label": _label(problem)}
    return Words(text.format(**values), fix and fix.format(**values, **commands))


def alert(record: Record, tz: str, now: datetime) -> str:
    text = str(describe(record.problem, tz, now))
    if record.recurs and recovery(record.problem):
        text += "\n" + _("This problem keeps coming back. You will be told when that has stopped.")
    return text


def recovery(problem: Problem) -> str | None:
    """Says that it has ended. None where that is no news: a person ended it, or a run says so."""
    sentence = {
        "store": _("wakeful can record its work again, and jobs are running."),
        "config": _("The config can be read again, and its settings are in use."),
        "channel": _('The channel "{channel}" works again.'),
        "unserved": _("{name} is no longer waiting for a wakeful that can run it."),
        "overdue": _("{name} is no longer overdue."),
        "source": _("{name} can read all of its sources again."),
        "backlog": _("Most of the overdue jobs have now run."),
        "stuck": _("{name} is no longer held up by an earlier run.")
        if problem.cause != "long"
        else _("The long run of {name} has ended."),
    }.get(problem.kind)
    return sentence and sentence.format(name=problem.name, channel=problem.subject)


def digest(texts: Sequence[str]) -> str:
    """Joins several alerts into one message."""
    shown = list(texts[:MOST_LISTED])
    if (rest := len(texts) - MOST_LISTED) > 0:
        more = _("There are {count:,} more like these. See: wakeful status")
        shown.append(more.format(count=rest))
    return "\n\n".join(shown)


def start_a_node() -> str:
    return _("Start `wakeful serve`, or `wakeful service install` to keep one running.")


def mend_channel(name: str) -> str:
    return _(_MEND_CHANNEL).format(channel=name)


def _sentences(problem: Problem) -> Words:
    """The problem's sentences, with their placeholders still in them."""
    match problem.kind:
        case "stopped":
            return Words(_("Nothing is running, so no job will run."), start_a_node())
        case "store":
            return Words(_("No job can run, because wakeful cannot record anything. {detail}"))
        case "config":
            return Words(_("{detail} Meanwhile, the last settings that worked stay in use."))
        case "channel" | "undelivered":
            return _channel(problem)
        case "budget":
            return Words(
                _(
                    "Today's budget is spent ({detail}). Until midnight no job calls a model: "
                    "recurring ones are skipped, and one-offs wait. "
                    "Reminders, commands and your own messages go on."
                )
            )
        case "unserved":
            where = (
                _('Start `wakeful serve` with labels = ["{label}"] in its config.')
                if _label(problem)
                else _("Start `wakeful serve` on a machine that has this.")
            )
            return Words(
                _("{name} was due {at}, and is waiting for a running wakeful {need}."),
                joined([where, _("`wakeful doctor` checks the set-up.")]),
            )
        case "overdue":
            return _overdue(problem)
        case "backlog":
            return Words(
                _(
                    "More than {count} jobs are overdue, some since {at}. "
                    "Work is coming due faster than it gets done."
                ),
                _("To see what is running: wakeful status"),
            )
        case "stuck":
            return _stuck(problem)
        case "failing":
            return _failing(problem)
        case "unfinished":
            return Words(
                _("The mission {name} stopped unfinished. {detail}"),
                _("To see how to continue: {why}\nTo archive it: {archive}"),
            )
        case "question":
            return Words(_('A question waits for your answer in the conversation "{others}".'))
        case "source":
            return Words(
                _("{name} has not been able to read all of its sources since {at}.\n{detail}"),
                _("It keeps trying. To change what it watches: {edit} --watch …"),
            )
        case "damaged":
            return Words(
                _("{detail} It is paused."),
                _("Restore the database from a backup, or end the job and add it again: {cancel}"),
            )
        case "unschedulable":
            return Words(
                _("{name} is paused, because its times cannot be worked out ({detail})."),
                _("Fix that with {edit} …, then: {resume}"),
            )
        case "orphaned":
            return Words(
                _orphaned(problem), _("Give it a new time with {edit_when} …, or: {cancel}")
            )


def _label(problem: Problem) -> str:
    return problem.detail.partition("|label:")[2]


def _channel(problem: Problem) -> Words:
    if problem.cause == "unknown":
        text = _('Messages go to the channel "{channel}", but there is no such channel.')
        if problem.count:
            held = ngettext(
                "The inbox holds {count} message for it.",
                "The inbox holds {count} messages for it.",
                problem.count,
            )
            text = joined([text, held])
        return Words(text, _("To add it: wakeful channel add {channel} URL"))
    if problem.cause in _OF_BOTS:
        text, fix = _OF_BOTS[problem.cause]
        return Words(_(text), _(fix))
    if problem.kind == "channel":
        return Words(
            _(
                'The channel "{channel}" did not accept a message on {at}, and has accepted none '
                "since: {detail} What it missed is in the inbox."
            ),
            _(_MEND_CHANNEL),
        )
    if problem.others:
        text = ngettext(
            'The channel "{channel}" did not accept {count} message from {senders}: {detail}',
            'The channel "{channel}" did not accept {count} messages from {senders}: {detail}',
            problem.count,
        )
    else:
        text = ngettext(
            'The channel "{channel}" did not accept {count} message: {detail}',
            'The channel "{channel}" did not accept {count} messages: {detail}',
            problem.count,
        )
    fix = _(
        "`wakeful inbox` shows what it missed; `wakeful channel test {channel}` sends it again."
    )
    return Words(text, fix)


def _overdue(problem: Problem) -> Words:
    see = _("See: {why}")
    if problem.cause == "retries":
        return Words(_("{name} was due {at}, and is still being tried again: {detail}"), see)
    if problem.cause == "own":
        return Words(_("{name} was due {at}, and is waiting for its earlier runs to end."), see)
    if not problem.others:
        return Words(_("{name} was due {at}, and has not started."), see)
    return Words(
        _(
            "{name} was due {at}, and has not started. It is waiting for one of these to end: "
            "{others}."
        ),
        _("To end a run: wakeful stop JOB"),
    )


def _stuck(problem: Problem) -> Words:
    match problem.cause:
        case "review":
            return Words(
                _("{name} has been skipped since {at}, because its plan is waiting for you."),
                _("To read the plan: {show}"),
            )
        case "running":
            return Words(
                _("{name} has been skipped since {at}, because an earlier run has not ended."),
                _("To end that run: {stop}"),
            )
        case "long":
            return Words(_("{name} has been running since {at}."), _("To end that run: {stop}"))
        case "replaced":
            return Words(
                _("No run of {name} has finished since {at}: each is replaced by the next."),
                _("To let them finish: {edit_overlap}"),
            )
    return Words(
        _("{name} is sometimes skipped, because a run lasts past its next due time."),
        _("See: {why}"),
    )


def _failing(problem: Problem) -> Words:
    once = problem.count <= 1
    if problem.cause == "paused":
        return Words(
            _("{name} failed, and is paused: {detail}")
            if once
            else _("{name} failed {count} times in a row, and is paused: {detail}"),
            _("When that is fixed: {resume}"),
        )
    return Words(
        _("{name} failed: {detail}")
        if once
        else _("{name} failed {count} times in a row: {detail}"),
        _("See: {why}"),
    )


def _orphaned(problem: Problem) -> str:
    match problem.cause, bool(problem.others):
        case "done", True:
            return _("{name} will not run again, because {others}, which it runs after, has ended.")
        case "cancelled", True:
            return _(
                "{name} will not run again, because {others}, which it runs after, was cancelled."
            )
        case "archived", True:
            return _(
                "{name} will not run again, because {others}, which it runs after, was archived."
            )
    return _("{name} will not run again, because the job that it runs after has been deleted.")
