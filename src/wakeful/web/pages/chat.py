"""A conversation. It is drawn from the store, so a turn shows whichever node takes it."""

import asyncio
import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Redirect

from wakeful import shell
from wakeful.api import Wakeful
from wakeful.conversation import commands
from wakeful.conversation.session import model_fault
from wakeful.conversation.story import conversation_keys, read_story
from wakeful.core.jobs import conversation_key, split_conversation
from wakeful.core.messages import MAIN
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.operations.options import normalise
from wakeful.web.door import DOOR, PageDoor
from wakeful.web.pages.rendering import Form, Page, render, see
from wakeful.web.pages.transcript import entries_of
from wakeful.web.refusals import AnyRequest

OFFERED = 50
"""How many other conversations the page offers."""


@get("/chat")
async def chat(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    door: NamedDependency[PageDoor],
    c: FromQuery[str] = MAIN,
) -> Page:
    return await asyncio.to_thread(lambda: _draw(request, wake, door, _key(wake, c)))


@post("/chat")
async def act(
    request: AnyRequest, wake: NamedDependency[Wakeful], door: NamedDependency[PageDoor], data: Form
) -> Page | Redirect:
    key, text = await asyncio.to_thread(_key, wake, data.get("c", MAIN)), data.get("text", "")
    session = await door.sessions.get(key)
    try:
        match data.get("do"):
            case "answer":
                question = data.get("question", "")
                number = int(question) if question.isdecimal() and len(question) < 19 else 0
                await session.answer(number, data.get("choice", ""))
            case "stop":
                await session.stop()
            case "clear":
                await session.start_afresh()
            case _:
                # A page that the browser kept has an old key, so only the same text is a repeat.
                sent = f"{data['key']} {text}".encode(errors="replace") if "key" in data else None
                await commands.take(session, text, key=sha256(sent).hexdigest() if sent else None)
    except Refused as error:
        return await asyncio.to_thread(_draw, request, wake, door, key, error=error, typed=text)
    return see(f"/chat?{urlencode({'c': key})}")


def _draw(request: AnyRequest, wake: Wakeful, door: PageDoor, key: str, **values: Any) -> Page:
    site = wake.site
    story = read_story(site, key, DOOR)
    keys = dict.fromkeys([_key(wake, MAIN), key, *conversation_keys(site)[:OFFERED]])
    return render(
        request,
        wake,
        "chat.html",
        key=key,
        conversations={each: split_conversation(each) for each in keys},
        story=story.items,
        questions=story.questions,
        entries_of=entries_of,
        draft_of=lambda run: site.mask(door.drafts.get(run.id, "")),
        statuses=door.statuses,
        fault=model_fault(site, key),
        message_key=os.urandom(8).hex(),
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


HANDLERS = [chat, act]
