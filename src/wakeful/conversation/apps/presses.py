"""Reads a press of a button, or a short reply in its place, and does what was offered."""

import re
from typing import NamedTuple

from wakeful.conversation.commands import decide, run_now
from wakeful.conversation.session import Session
from wakeful.core.chats import FIRST_NUMBER, Arrival
from wakeful.core.messages import Choice, Draft, Message
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations import lifecycle, reviews
from wakeful.operations.jobs import find_job
from wakeful.operations.reminders import confirm_job, snooze_job
from wakeful.store import Store
from wakeful.text import chats
from wakeful.timing import format_instant
from wakeful.timing.moments import parse_moment

REASON_SECONDS = 600
"""For how long the next message is taken as the reason for sending something back."""

_REPLY = re.compile(
    r"(?s)(?P<word>\w+)(?:\s+(?P<number>\d{1,15})\b)?\s*(?P<colon>[:：])?[\s,，.。!！]*(?P<rest>.*)"
)
_SPOKEN = {
    **dict.fromkeys(("y", "是", "好"), "yes"),
    **dict.fromkeys(("n", "否", "不"), "no"),
    **dict.fromkeys(("批准", "同意"), "approve"),
    "拒绝": "reject",
    **dict.fromkeys(("完成", "好了"), "done"),
    "稍后": "snooze",
    "退回": "rework",
}


class Press(NamedTuple):
    message: Message
    word: str
    reason: str = ""


def read(session: Session, arrival: Arrival, numbered: bool) -> Press | None:
    """None if it is an ordinary message. Only an app without buttons shows `numbered` replies."""
    store, channel = session.site.store, session.place
    if arrival.press is not None:
        number, _colon, word = arrival.press.partition(":")
        message = _numbered(store, channel, number)
        if not message or word not in _words(store, message):
            raise Refused(_("That button no longer works."))
        return Press(message, word)

    pointed = _pointed_at(store, channel, arrival)
    if found := _REPLY.fullmatch(arrival.text):
        word = _SPOKEN.get(word := found["word"].lower(), word)
        message = None if found["number"] else pointed
        if found["number"] and numbered:
            message = store.posts.shown(channel, arrival.chat, int(found["number"]) - FIRST_NUMBER)
            if arrival.reply_to and message != pointed:
                message = None
        # "approve it if the tests pass" and "reject or approve?" are for the agent.
        with_reason = word in ("reject", "rework") and (found["number"] or found["colon"])
        whole = (
            not found["rest"]
            or with_reason
            or (word == "snooze" and _is_time(session, found["rest"]))
        )
        if message and whole and word in _words(store, message):
            return Press(message, word, found["rest"])
    if pointed and _asks_reason(pointed) and arrival.text and not arrival.text.startswith("/"):
        return Press(pointed, "rework", arrival.text)
    return None


def perform(session: Session, press: Press) -> str | Draft | None:
    """Returns what to tell the person. It needs a transaction around it."""
    site, message = session.site, press.message
    if decided := outcome(site.store, message):
        raise Refused(_("That has already been answered. {outcome}").format(outcome=decided))
    if message.extras.question:
        site.store.questions.close(message.extras.question, press.word)
        return None  # The question itself shows the answer, and the turn goes on.
    choice = next(each for each in message.choices if each.verb == press.word)
    job = find_job(site, choice.job)
    match choice.verb:
        case "rework" if not press.reason:
            text = _("What should change in {name}? Your next message is the reason.")
            return Draft("result", text.format(name=job.name), choices=(choice,))
        case "approve" | "reject" | "rework":
            review = reviews.find_review(site, job, choice.version)
            return decide(session, choice.verb, job, review, press.reason)
        case "run":
            latest = next(iter(site.store.runs.open(job)), site.store.runs.last_started(job))
            if latest and latest.id != choice.run and latest.state not in ("failed", "interrupted"):
                raise Refused(
                    _("{name} has run again since, or is about to.").format(name=job.name)
                )
            run_now(session, job)
            done = _("{name} is queued to run again.")
        case "done":
            confirm_job(site, job, message=message.id)
            done = _("Done.")
        case "snooze":
            job = snooze_job(site, job, press.reason, message=message.id)
            until = next(each.due for each in job.memory.repeats if each.run == choice.run)
            time = format_instant(until.replace(microsecond=0), job.tz, now=site.clock.now())
            done = _("Snoozed until {time}.").format(time=time)
        case "pause":
            lifecycle.pause_job(site, job)
            done = _("{name} is paused.")
        case _:
            lifecycle.resume_job(site, job)
            done = _("{name} is resumed.")
    done = done.format(name=job.name)
    site.store.receipts.add("", done, None, site.clock.now(), _decision_key(message))
    site.store.posts.note_decision(message)
    return done


def outcome(store: Store, message: Message) -> str | None:
    """Says how the message was decided, wherever that was. None while it is open."""
    if message.extras.question:
        closed, answer = store.questions.outcome(message.extras.question)
        return chats.question_outcome(answer) if closed else None
    if (choice := _review_choice(message)) is None:
        return store.receipts.text_of(_decision_key(message))
    for review in store.reviews.of_run(choice.run or 0):
        if review.version == choice.version:
            return chats.review_outcome(review) if review.decision else None
    return _("This is no longer under review.")


def _is_time(session: Session, text: str) -> bool:
    try:
        return bool(parse_moment(text, session.site.clock.now(), session.site.tz))
    except Refused:
        return False


def _pointed_at(store: Store, channel: str, arrival: Arrival) -> Message | None:
    """What a reply answers: the message that it quotes, or else the newest open question."""
    if arrival.reply_to:
        return store.posts.find(channel, arrival.chat, arrival.reply_to)
    for posted in store.posts.latest(channel, arrival.chat):
        message = posted.message
        # An app's times are in whole seconds. What was sent before a question cannot answer it.
        in_time = -1 < arrival.sent.timestamp() - posted.at < REASON_SECONDS
        asks = message.extras.question or _asks_reason(message)
        if in_time and asks and not outcome(store, message):
            return message
    return None


def _numbered(store: Store, channel: str, number: str) -> Message | None:
    return store.posts.offered(channel, int(number)) if re.fullmatch(r"\d{1,15}", number) else None


def _words(store: Store, message: Message) -> tuple[str, ...]:
    if message.extras.question:
        question = store.questions.get(message.extras.question)
        return question.choices if question else ()
    return tuple(each.verb for each in message.choices if each.verb != "allow")


def _asks_reason(message: Message) -> bool:
    return [each.verb for each in message.choices] == ["rework"]


def _review_choice(message: Message) -> Choice | None:
    return next((each for each in message.choices if each.version), None)


def _decision_key(message: Message) -> str:
    return f"decided {message.id}"
