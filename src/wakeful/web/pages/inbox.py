"""Everything that wakeful has told the person."""

from collections.abc import Sequence

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.messages import Message
from wakeful.core.needs import lane_of
from wakeful.web.pages.rendering import Form, Page, Position, render, see, whole_number
from wakeful.web.refusals import AnyRequest

PAGE = 20


@get("/inbox", sync_to_thread=True)
def inbox(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    unread: FromQuery[bool] = False,
    before: Position = None,
) -> Page:
    messages = wake.inbox(limit=PAGE + 1, before=before, unseen=unread)
    return render(
        request,
        wake,
        "inbox.html",
        messages=messages[:PAGE],
        by_model=written_by_model(wake, messages),
        unread=unread,
        before=before,
        older=messages[PAGE - 1].id if len(messages) > PAGE else None,
    )


@post("/inbox/read", sync_to_thread=True)
def read_all(wake: NamedDependency[Wakeful], data: Form) -> Redirect:
    """What arrived after the page was drawn stays unread."""
    with wake.batch():
        wake.store.inbox.mark_seen_through(whole_number(data, "through"))
    return see("/inbox")


@post("/inbox/dismiss", sync_to_thread=True)
def dismiss(wake: NamedDependency[Wakeful], data: Form) -> Redirect:
    with wake.batch():
        wake.store.inbox.mark_seen([whole_number(data, "message")])
    return see("/")


def written_by_model(wake: Wakeful, messages: Sequence[Message]) -> set[int]:
    """The ids of the messages that are Markdown. A command's output is not."""
    told = [message for message in messages if message.kind in ("result", "notice")]
    runs = wake.store.glance.runs({message.run for message in told if message.run})
    asked = {id for id, run in runs.items() if lane_of(run.need) == "ask"}
    return {message.id for message in told if message.run in asked}


HANDLERS = [inbox, read_all, dismiss]
