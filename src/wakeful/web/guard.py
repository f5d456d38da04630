"""What every request passes before it is routed: Host, Origin, the token, CSRF and its size.

With the cookie, any request other than GET or HEAD must carry the CSRF value: in the form field
`_csrf_token` (URL-encoded forms only) or in the header `X-CSRF-Token`. A page finds it in
`ScopeState.from_scope(request.scope).csrf_token`.
"""

import asyncio
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from litestar import Request
from litestar.datastructures import Cookie, MutableScopeHeaders
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp, Message, Receive, Scope, Send
from litestar.utils.scope.state import ScopeState

from wakeful.attachments import MAX_FILE_BYTES
from wakeful.language import _
from wakeful.web.access import Access, matches
from wakeful.web.refusals import FOR_PROGRAMS, SIGN_IN, AnyRequest, refusal

MAX_BODY_BYTES = 1024 * 1024
BODY_SECONDS = 30
UPLOAD = "/chat/files"
UPLOAD_SECONDS = 600
COOKIE_SECONDS = 365 * 24 * 3600

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request: AnyRequest = Request(scope, receive)
        try:
            body = await self._admit(request)
        except HTTPException as stop:
            answer = refusal(request, stop.status_code, stop.detail, stop.headers)
            await answer.to_asgi_response(None, request)(scope, receive, send_with_headers)
        else:
            await self.app(scope, replaying(body, receive), send_with_headers)

    async def _admit(self, request: AnyRequest) -> bytes:
        """Returns the body of a request that may go on."""
        path, access = request.scope["path"], self.access
        # A tunnel or a load balancer brings its own Host. A hook rests on the secret in its path.
        if path == "/healthz" or path.startswith("/hooks/"):
            return await read_body(request)
        self._check_sender(request)
        if request.method == "GET" and path.startswith("/static/"):  # For the sign-in page.
            return b""
        if request.method == "GET" and not path.startswith(FOR_PROGRAMS):
            self._follow_link(request)
        if request.method == "POST" and path == SIGN_IN:
            self._take_sign_in(request, await read_body(request))
        scheme, _space, bearer = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and matches(bearer.strip(), access.token)
        if not (has_token or matches(request.cookies.get(access.cookie_name), access.cookie)):
            raise _unknown()
        if path == SIGN_IN:
            raise HTTPException(_("Signed in."), status_code=303, headers={"location": "/"})
        request.scope["auth"] = True
        ScopeState.from_scope(request.scope).csrf_token = access.csrf
        body = await read_body(request)
        only_reads = request.method in ("GET", "HEAD")
        if not (has_token or only_reads or matches(_csrf(request, body), access.csrf)):
            raise HTTPException(
                _("This did not come from wakeful's own page. Reload the page, and try again."),
                status_code=403,
            )
        return body

    def _check_sender(self, request: AnyRequest) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self.access.answers_to(host):
            raise HTTPException(
                _(
                    "wakeful does not answer to that host name. Behind a proxy, give the proxy's "
                    "address with `--public-url`."
                ),
                status_code=403,
            )
        if origin == "null":  # What a browser sends with our own forms, under `no-referrer`.
            own = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        else:
            own = origin is None or self.access.is_own_origin(origin, host)
        if not own:
            raise HTTPException(_("Requests from another site are refused."), status_code=403)

    def _follow_link(self, request: AnyRequest) -> None:
        """Trades the token in the printed link for a cookie, and takes it out of the address."""
        query = dict(parse_qsl(request.scope["query_string"].decode("latin-1")))
        if matches(query.pop("token", None), self.access.token):
            raise self._signed_in(request, request.scope["path"], query)

    def _take_sign_in(self, request: AnyRequest, body: bytes) -> None:
        """The person may paste the whole link."""
        form = dict(parse_qsl(body.decode("latin-1")))
        given, token = form.get("token", "").strip(), self.access.token
        if matches(given, token) or matches(unquote(given.partition("?token=")[2]), token):
            path, _mark, query = form.get("next", "").partition("?")
            raise self._signed_in(request, unquote(path), dict(parse_qsl(query)))
        request.state.next = form.get("next", "/")
        raise _unknown()

    def _signed_in(self, request: AnyRequest, path: str, query: dict[str, str]) -> HTTPException:
        cookie = Cookie(
            self.access.cookie_name,
            value=self.access.cookie,
            max_age=COOKIE_SECONDS,
            httponly=True,
            samesite="lax",
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        # One slash only: to a browser, two would begin the name of another host.
        place = "/" + quote(path.lstrip("/"))
        headers = {
            "location": f"{place}?{urlencode(query)}" if query else place,
            "set-cookie": cookie.to_header(header="").strip(),
        }
        return HTTPException(_("Signed in."), status_code=303, headers=headers)


def _unknown() -> HTTPException:
    return HTTPException(
        _(
            "This needs the token. Open the link that `wakeful serve --web` printed, or "
            "send the header `Authorization: Bearer TOKEN`."
        ),
        status_code=401,
        headers={"www-authenticate": "Bearer"},
    )


def _csrf(request: AnyRequest, body: bytes) -> str | None:
    if header := request.headers.get("x-csrf-token"):
        return header
    return dict(parse_qsl(body.decode("latin-1"))).get("_csrf_token")


async def read_body(request: AnyRequest) -> bytes:
    most, seconds, fault = MAX_BODY_BYTES, BODY_SECONDS, _("The body is over the limit of 1 MB.")
    if (request.method, request.scope["path"]) == ("PUT", UPLOAD):
        most, seconds, fault = MAX_FILE_BYTES, UPLOAD_SECONDS, _("A file may have 20 MB at most.")
    too_large = HTTPException(fault, status_code=413)
    if (request.content_length or 0) > most:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while (event := await request.receive())["type"] == "http.request":
                body += event.get("body", b"")
                if len(body) > most:
                    raise too_large
                if not event.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        raise HTTPException(_("The body took too long to arrive."), status_code=408) from None
    raise HTTPException(_("The body was cut short."), status_code=400)


def replaying(body: bytes, receive: Receive) -> Receive:
    unread = [body]

    async def replay() -> Any:
        if unread:
            return {"type": "http.request", "body": unread.pop(), "more_body": False}
        return await receive()

    return replay
