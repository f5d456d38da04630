"""Words what wakeful itself says in a chat app."""

from collections.abc import Sequence

from wakeful.core.runs import Review, Run
from wakeful.language import N_, _

_ANSWERS = {"yes": N_("Yes"), "no": N_("No"), "once": N_("Once"), "always": N_("Always here")}
_UNREADABLE = {
    "voice": N_("I cannot listen to voice messages. Please type it."),
    "encrypted": N_(
        "I cannot read encrypted messages. Invite me to a room that has encryption turned off."
    ),
    "other": N_("I cannot read that kind of message. Send text, a photo or a file."),
}
_DECISIONS = {
    "approved": N_("Approved by {by} ({where})."),
    "rejected": N_("Rejected by {by} ({where})."),
    "rework": N_("Sent back by {by} ({where})."),
    "expired": N_("This has expired, and nothing was done."),
    "withdrawn": N_("This is no longer under review."),
}

_RECEIPTS = {
    ("approve", "plan"): N_("Approved the plan of {name} (version {version})."),
    ("approve", "result"): N_("Approved the result of {name} (version {version})."),
    ("reject", "plan"): N_("Rejected the plan of {name} (version {version})."),
    ("reject", "result"): N_("Rejected the result of {name} (version {version})."),
    ("rework", "plan"): N_("Sent back the plan of {name} (version {version})."),
    ("rework", "result"): N_("Sent back the result of {name} (version {version})."),
}


def answer_label(choice: str) -> str:
    return _(_ANSWERS[choice]) if choice in _ANSWERS else choice


def unreadable(kind: str) -> str:
    return _(_UNREADABLE[kind])


def paired() -> str:
    return _(
        "This account is paired with wakeful. Tell me what you need, and when. "
        "/help lists the commands."
    )


def short_replies(words: Sequence[str], number: int) -> str:
    """Takes the place of buttons."""
    offered = [f"{word} {number}" + " REASON" * (word == "rework") for word in words]
    return _("To answer, send one of these:") + "".join(f"\n{each}" for each in offered)


def decided(decision: str, review: Review, name: str) -> str:
    return _(_RECEIPTS[decision, review.subject]).format(name=name, version=review.version)


def review_outcome(review: Review) -> str:
    return _(_DECISIONS[review.decision or "withdrawn"]).format(by=review.by, where=review.where)


def question_outcome(answer: str | None) -> str:
    if answer is None:
        return _("This was not answered, so the answer is no.")
    return _("Answered: {answer}.").format(answer=answer_label(answer))


def turn_reply(run: Run) -> str | None:
    """What the person is sent when their turn has ended."""
    if run.state == "interrupted":
        return _(
            "wakeful stopped while it was answering this, and may have done part of it:\n"
            "{message}\nSend it again if you still want it."
        ).format(message=(run.input or "")[:200])
    return run.error or (run.result if run.state == "done" else None)
