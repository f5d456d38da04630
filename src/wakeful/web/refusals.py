"""Errors as responses: `{"error": message}` for a program, and plain text for a browser.

A handler just lets a `WakefulError` through. Pages that want to show it in HTML can register a
handler of their own on their router, and take the status from `status_of`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from litestar import MediaType, Request, Response
from litestar.exceptions import HTTPException

from wakeful.errors import NotFound, Refused, StoreError, WakefulError
from wakeful.journal import log

FOR_PROGRAMS = ("/api", "/hooks", "/healthz", "/metrics")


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
    path: str, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response[bytes]:
    body, kind = message.encode(errors="replace"), MediaType.TEXT
    if path.startswith(FOR_PROGRAMS):
        body, kind = msgspec.json.encode({"error": body.decode()}), MediaType.JSON
    return Response(body, status_code=status, media_type=kind, headers=dict(headers or {}))


def answer_error(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    path = request.scope["path"]
    if isinstance(error, WakefulError):
        return refusal(path, status_of(error), str(error))
    if isinstance(error, RecursionError):
        return refusal(path, 400, "The body is nested too deeply.")
    if isinstance(error, HTTPException) and error.status_code < 500:
        faults = error.extra if isinstance(error.extra, list) else []
        message = "; ".join(f"{fault.get('key')}: {fault.get('message')}" for fault in faults)
        return refusal(path, error.status_code, message or error.detail, error.headers)
    # The route's pattern, because the path of a webhook holds its secret.
    log.error("%s %s broke.", request.method, request.scope.get("path_template"), exc_info=error)
    return refusal(path, 500, "wakeful broke while answering. Its log has the details.")
