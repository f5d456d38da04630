"""Lets each form be sent only once. A repeat waits for the first sending, and gets its answer.

`ui.token()` puts the field `_key` in a form, and it is new on each page. The same key, address
and fields make a repeat. A form that was refused changed nothing, so it may be sent again.
"""

import asyncio
from contextlib import suppress
from hashlib import sha256
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from litestar import Request, Response
from litestar.datastructures import MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from wakeful.errors import StoreError
from wakeful.language import _
from wakeful.operations.idempotency import UNFINISHED, begin_request, end_request
from wakeful.site import Site
from wakeful.web.guard import read_body, replaying
from wakeful.web.refusals import FOR_PROGRAMS, AnyRequest, answer_error, refusal


class OnlyOnce:
    """The keys are in the store, so they also hold when the server is restarted."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site = app, site
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request: AnyRequest = Request(scope, receive)
        body = b""
        if request.method == "POST" and not scope["path"].startswith(FOR_PROGRAMS):
            body = await read_body(request)
            receive = replaying(body, receive)
        if "_key" not in dict(parse_qsl(body.decode("latin-1"))):
            await self.app(scope, receive, send)
            return
        key = f"form {scope['path']!r} {sha256(body).hexdigest()}"

        async def send_recorded(message: Message) -> None:
            # After a bug, nobody knows what was done.
            if message["type"] == "http.response.start" and message["status"] != 500:
                place = MutableScopeHeaders.from_message(message).get("location", "")
                with suppress(StoreError):  # A repeat then finds it unfinished.
                    made = place if message["status"] < 400 else None
                    await asyncio.to_thread(end_request, self.site, key, made)
            await send(message)

        async with self._locks.setdefault(key, asyncio.Lock()):
            if answer := await self._answer_to_repeat(request, key):
                await answer.to_asgi_response(None, request)(scope, receive, send)
            else:
                await self.app(scope, receive, send_recorded)

    async def _answer_to_repeat(self, request: AnyRequest, key: str) -> Response[bytes] | None:
        try:
            place = await asyncio.to_thread(begin_request, self.site, key)
        except StoreError as error:
            return answer_error(request, error)
        if place is None:
            return None
        if place == UNFINISHED:
            doubt = _(
                "This was sent before, and wakeful did not finish answering. "
                "See whether it was done before you send it again."
            )
            return refusal(request, 409, doubt)
        return Response(b"", status_code=303 if place else 204, headers={"location": place})
