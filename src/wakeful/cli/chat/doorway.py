"""What a person is told on coming in and on leaving. It reads the store: give it a thread."""

from typing import NamedTuple

from wakeful.api import Wakeful
from wakeful.cli.descriptions import waiting_review
from wakeful.core.jobs import Job
from wakeful.core.messages import Message
from wakeful.core.needs import need_of
from wakeful.language import _
from wakeful.operations.inbox import unseen_alerts
from wakeful.operations.listings import jobs_ending_with
from wakeful.text.problems import start_a_node
from wakeful.timing import format_instant

SHOWN = 8
"""How many of anything are named. The rest are counted."""
COUNTED = 1000


class Arrivals(NamedTuple):
    messages: list[Message]
    """The latest that nobody has seen, oldest first."""
    notes: list[str]
    last: int
    """The id of the newest message of all."""


def is_for(message: Message, conversation: str) -> bool:
    """Whether showing it in this conversation counts as its being read."""
    return message.conversation in (None, conversation)


def arrivals(wake: Wakeful, conversation: str, *, watched: bool) -> Arrivals:
    """Output that no person has `watched` gets only its conversation's, and marks nothing."""
    last = max((message.id for message in wake.inbox(limit=1)), default=0)
    unseen = wake.inbox(unseen=True, before=last + 1, limit=COUNTED)
    older_alerts = (each for each in unseen_alerts(wake.site, limit=SHOWN) if each.id <= last)
    # A review is listed below while it is open. Its announcement may be out of date.
    news = {each.id: each for each in (*unseen, *older_alerts) if each.kind != "review"}.values()
    if watched:
        wanted = [each for each in news if each.kind == "alert" or is_for(each, conversation)]
    else:
        wanted = [each for each in news if each.conversation == conversation]
    shown = sorted(wanted, key=lambda message: message.kind != "alert")[:SHOWN]
    reviews = wake.reviews()
    if watched:
        unnamed = {review.run for review in reviews[SHOWN:]}
        named = (each for each in unseen if each.kind == "review" and each.run not in unnamed)
        wake.mark_seen(each for each in (*shown, *named) if is_for(each, conversation))
    notes = []
    if more := len(news) - len(shown):
        form = (
            _("{count:,} or more are unread: /inbox")
            if len(unseen) == COUNTED
            else _("{count:,} more are unread: /inbox")
        )
        notes.append(form.format(count=more))
    for review in reviews[:SHOWN]:
        name = wake.get_run(review.run).name or ""
        word = f'"{name}"' if " " in name else name
        notes.append(waiting_review(name, review, f"/approve {word}"))
    if len(reviews) > SHOWN:
        notes.append(_("{count:,} more wait for review: /jobs").format(count=len(reviews) - SHOWN))
    return Arrivals(sorted(shown, key=lambda message: message.id), notes, last)


def farewell(wake: Wakeful, node: str) -> list[str]:
    """The jobs that nothing will fire once this node has gone."""
    others = [each for id, each in wake.nodes().items() if id != node and each.fires]
    covered = {need for other in others for need in other.needs}
    active = wake.jobs(states=["active"], limit=COUNTED)
    uncovered = (job for job in active if not job.node and need_of(job) not in covered)
    stranded = [job for job in uncovered if _has_work_ahead(wake, job)]
    ending = jobs_ending_with(wake.site, node)
    paragraphs = []
    if stranded:
        paragraphs.append(
            _("These jobs will not run while the chat is closed:")
            + "\n"
            + _named(wake, stranded, complete=len(active) < COUNTED)
            + f"\n{start_a_node()}"
        )
    if ending:
        named = _named(wake, ending, complete=True)
        paragraphs.append(_("These jobs are temporary, and end now:") + f"\n{named}")
    return paragraphs


def _has_work_ahead(wake: Wakeful, job: Job) -> bool:
    if job.next or job.waits_for:
        return True
    return any(run.state != "review" for run in wake.open_runs(job))


def _named(wake: Wakeful, jobs: list[Job], *, complete: bool) -> str:
    now, lines = wake.clock.now(), []
    for job in jobs[:SHOWN]:
        form = _("{name}, next {when}") if job.next else _("{name}, {when}")
        when = format_instant(job.next, job.tz, now=now) if job.next else job.description
        lines.append("  " + form.format(name=job.name, when=when))
    if len(jobs) > SHOWN:
        form = _("and {count:,} more") if complete else _("and at least {count:,} more")
        lines.append("  " + form.format(count=len(jobs) - SHOWN))
    return "\n".join(lines)
