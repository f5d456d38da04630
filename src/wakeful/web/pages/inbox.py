"""Everything that wakeful has told the person."""

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery
from litestar.response import File, Redirect

from wakeful.api import Wakeful
from wakeful.operations.inbox import attached_file, mark_one_seen, mark_seen_through
from wakeful.operations.listings import NO_LIMIT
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
        unread=unread,
        before=before,
        query=_query(unread, before),
        older=messages[PAGE - 1].id if len(messages) > PAGE else None,
    )


@post("/inbox/read", sync_to_thread=True)
def read_all(wake: NamedDependency[Wakeful], data: Form) -> Redirect:
    """What arrived after the page was drawn stays unread."""
    mark_seen_through(wake.site, whole_number(data, "through"))
    return see("/inbox")


@post("/inbox/{id:int}/read", sync_to_thread=True)
def read_one(
    wake: NamedDependency[Wakeful],
    id: FromPath[int],
    unread: FromQuery[bool] = False,
    before: Position = None,
) -> Redirect:
    mark_one_seen(wake.site, min(id, NO_LIMIT))
    return see(f"/inbox{_query(unread, before)}#message-{id}")


@get("/inbox/{id:int}/files/{index:int}", sync_to_thread=True)
def download(wake: NamedDependency[Wakeful], id: FromPath[int], index: FromPath[int]) -> File:
    """A model may have written the file, so the browser saves it and never opens it."""
    path = attached_file(wake.site, min(id, NO_LIMIT), index)
    return File(path, filename=path.name, media_type="application/octet-stream")


def _query(unread: bool, before: int | None) -> str:
    return f"?unread={str(unread).lower()}" + (f"&before={before}" if before else "")


HANDLERS = [inbox, read_all, read_one, download]
