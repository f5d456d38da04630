"""A conversation. It is drawn from the store, so a turn shows whichever node takes it."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from litestar import MediaType, get, post, put
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Redirect

from wakeful import shell
from wakeful.api import Wakeful
from wakeful.attachments import MAX_FILE_BYTES
from wakeful.conversation import commands
from wakeful.conversation.session import model_fault
from wakeful.conversation.story import SHOWN, conversation_keys, read_story
from wakeful.core.jobs import conversation_key, split_conversation
from wakeful.core.messages import MAIN
from wakeful.engine import received
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.operations.options import normalise
from wakeful.operations.run_details import model_wait
from wakeful.web.door import DOOR, PageDoor
from wakeful.web.guard import UPLOAD
from wakeful.web.pages.rendering import Form, Page, render, see, whole_number
from wakeful.web.pages.transcript import entries_of
from wakeful.web.refusals import AnyRequest

OFFERED = 50
"""How many other conversations the page offers."""
EARLIER = 50
MOST_SHOWN = 10_000


@get("/chat")
async def chat(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    door: NamedDependency[PageDoor],
    c: FromQuery[str] = MAIN,
    shown: FromQuery[int] = SHOWN,
) -> Page:
    shown = min(max(shown, SHOWN), MOST_SHOWN)
    return await asyncio.to_thread(lambda: _draw(request, wake, door, _key(wake, c), shown))


@post("/chat")
async def act(
    request: AnyRequest, wake: NamedDependency[Wakeful], door: NamedDependency[PageDoor], data: Form
) -> Page | Redirect:
    key, text = await asyncio.to_thread(_key, wake, data.get("c", MAIN)), data.get("text", "")
    session = await door.sessions.get(key)
    try:
        match data.get("do"):
            case "answer":
                await session.answer(whole_number(data, "question"), data.get("choice", ""))
            case "stop":
                await session.stop(whole_number(data, "run") if "run" in data else None)
            case "withdraw":
                await session.withdraw(whole_number(data, "run"))
            case "again":
                await session.send_again(whole_number(data, "run"))
            case "clear":
                await session.start_afresh(at_once=True)
            case _:
                files = await asyncio.to_thread(_uploaded, wake, data.get("files", "").split())
                await commands.take(session, text, files=files)
    except Refused as error:
        return await asyncio.to_thread(_draw, request, wake, door, key, error=error, typed=text)
    return see(f"/chat?{urlencode({'c': key})}")


@put(UPLOAD, request_max_body_size=MAX_FILE_BYTES, media_type=MediaType.TEXT)
async def upload(request: AnyRequest, wake: NamedDependency[Wakeful], name: FromQuery[str]) -> str:
    """Keeps a file, and answers with the word by which a message can name it."""
    try:
        path = await asyncio.to_thread(received.save, wake.site, name, await request.body())
    except OSError as error:
        fault = _("Cannot keep a copy of {name}: {reason}.")
        raise Refused(fault.format(name=name, reason=error.strerror)) from None
    return path.parent.name


def _uploaded(wake: Wakeful, words: list[str]) -> tuple[str, ...]:
    paths = [received.find(wake.site, word) for word in words]
    if None in paths:
        raise Refused(_("One of the files is no longer here. Remove them, and attach them again."))
    return tuple(map(str, paths))


def _draw(
    request: AnyRequest, wake: Wakeful, door: PageDoor, key: str, shown: int = SHOWN, **values: Any
) -> Page:
    site = wake.site
    story = read_story(site, key, DOOR, shown)
    keys = dict.fromkeys([_key(wake, MAIN), key, *conversation_keys(site)[:OFFERED]])
    return render(
        request,
        wake,
        "chat.html",
        key=key,
        conversations={each: split_conversation(each) for each in keys},
        story=story.items,
        questions=story.questions,
        shown=shown,
        looks_back=shown > SHOWN,
        earlier=shown + EARLIER if story.has_earlier and shown < MOST_SHOWN else None,
        entries_of=entries_of,
        draft_of=door.draft_of,
        status_of=lambda run: model_wait(site, run) or door.statuses.get(run.id),
        name_of=lambda path: Path(path).name,
        fault=model_fault(site, key),
        most_bytes=MAX_FILE_BYTES,
        **values,
    )


def _key(wake: Wakeful, given: str) -> str:
    """A conversation on record, or else a name for one in the folder where the server started."""
    here = str(shell.safe_workdir(Path.cwd(), wake.site.home.path.resolve() / "workspace"))
    name, workdir = split_conversation(given)
    if workdir in ("", here):
        return conversation_key(normalise({"conversation": name})["conversation"] or MAIN, here)
    if given not in conversation_keys(wake.site):
        raise NotFound(_("There is no such conversation."))
    return given


HANDLERS = [chat, act, upload]
