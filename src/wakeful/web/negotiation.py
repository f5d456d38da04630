"""Answers a browser in the language that it asks for. A program gets the setting's."""

import re

from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from wakeful.language import known, speaking
from wakeful.web.refusals import FOR_PROGRAMS

_RANGE = re.compile(r"\s*([\w-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?\s*", re.ASCII | re.IGNORECASE)


def in_browsers_language(app: ASGIApp) -> ASGIApp:
    """The language is a context variable, so it follows a handler onto its thread."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_vary(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableScopeHeaders.from_message(message).add("vary", "Accept-Language")
            await send(message)

        if scope["path"].startswith((*FOR_PROGRAMS, "/static/")):
            await app(scope, receive, send)
            return
        with speaking(_preferred(Headers.from_scope(scope).get("accept-language", ""))):
            await app(scope, receive, send_with_vary)

    return answer


def _preferred(header: str) -> str | None:
    """The most wanted of the languages that we have. Among equals, the first."""
    ranges = filter(None, map(_RANGE.fullmatch, header.split(",")))
    weights = {each[1]: float(each[2] or 1) for each in ranges if known(each[1])}
    return max(filter(weights.get, weights), key=weights.__getitem__, default=None)
