"""Errors as responses: `{"error": message}` for a program, and the error page for a person.

A handler just lets a `WakefulError` through.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from litestar import MediaType, Request, Response
from litestar.exceptions import HTTPException, NotFoundException
from litestar.utils.scope.state import ScopeState

from wakeful.errors import NotFound, Refused, StoreError, WakefulError
from wakeful.journal import log
from wakeful.language import _
from wakeful.web.templating import TEMPLATES

FOR_PROGRAMS = ("/api", "/hooks", "/healthz", "/metrics")
SIGN_IN = "/sign-in"

AnyRequest = Request[Any, Any, Any]


class Conflict(Refused):
    """The request makes sense, but not with things as they stand."""


@contextmanager
def conflicts() -> Iterator[None]:
    """For a call whose input is already checked, so that only the store's state can refuse it."""
    try:
        yield
    except NotFound:
        raise
    except Refused as error:
        raise Conflict(str(error)) from None


def status_of(error: WakefulError) -> int:
    for kind, status in ((NotFound, 404), (Conflict, 409), (Refused, 400), (StoreError, 503)):
        if isinstance(error, kind):
            return status
    return 409


def refusal(
    request: AnyRequest, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response[bytes]:
    """It reads nothing from the store, which may be what failed."""
    body, kind = message.encode(errors="replace"), MediaType.TEXT
    if _from_program(request):
        body, kind = msgspec.json.encode({"error": body.decode()}), MediaType.JSON
    elif status == 401:
        body, kind = _sign_in_page(request).encode(), MediaType.HTML
    elif request.scope.get("auth"):  # It holds the CSRF value, so it is for nobody else.
        csrf = ScopeState.from_scope(request.scope).csrf_token
        page = TEMPLATES.get_template("error.html").render(
            error=body.decode(), badges={}, csrf=csrf
        )
        body, kind = page.encode(), MediaType.HTML
    return Response(body, status_code=status, media_type=kind, headers=dict(headers or {}))


def answer_error(request: AnyRequest, error: Exception) -> Response[bytes]:
    if isinstance(error, WakefulError):
        return refusal(request, status_of(error), str(error))
    if isinstance(error, RecursionError):
        return refusal(request, 400, _("The body is nested too deeply."))
    if isinstance(error, NotFoundException):
        return no_such_address(request, error)
    if isinstance(error, HTTPException) and error.status_code < 500:
        faults = error.extra if isinstance(error.extra, list) else []
        message = "; ".join(map(_in_words, faults)) or error.detail
        if error.status_code == 405 and request.scope["path"].startswith("/hooks/"):
            message = _("A webhook takes only POST. The job's page has a line to copy.")
        elif not _from_program(request):
            message = _("wakeful cannot use this address or form.") + f"\n{message}"
        return refusal(request, error.status_code, message, error.headers)
    # The route's pattern, because the path of a webhook holds its secret.
    log.error("%s %s broke.", request.method, request.scope.get("path_template"), exc_info=error)
    return refusal(
        request, 500, _("wakeful had an internal error while answering. Its log has the details.")
    )


def no_such_address(request: AnyRequest, _error: Exception) -> Response[bytes]:
    if _from_program(request):
        return refusal(request, 404, _("There is no such address. /api/openapi.json lists them."))
    return refusal(request, 404, _("There is no page at this address."))


def _sign_in_page(request: AnyRequest) -> str:
    """It leads on to the page that was wanted."""
    query, tried = dict(request.query_params), request.state.get("next")
    wrong = query.pop("token", None) is not None or tried is not None
    wanted = (
        f"{quote(request.scope['path'])}?{urlencode(query)}" if request.method == "GET" else "/"
    )
    return TEMPLATES.get_template("sign_in.html").render(next=tried or wanted, wrong=wrong)


def _in_words(fault: Mapping[str, str]) -> str:
    """Litestar calls the whole body "data"."""
    return f"{fault.get('key')}: {fault.get('message')}".removeprefix("data: ")


def _from_program(request: AnyRequest) -> bool:
    return request.scope["path"].startswith(FOR_PROGRAMS)
