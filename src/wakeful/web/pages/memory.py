"""What the agent remembers, with a way to add and to forget."""

from typing import cast
from urllib.parse import urlencode

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.errors import Refused
from wakeful.memory import Scope, facts_in
from wakeful.web.pages.rendering import Form, Page, render, see
from wakeful.web.refusals import AnyRequest


@get("/memory", sync_to_thread=True)
def memory(
    request: AnyRequest, wake: NamedDependency[Wakeful], workdir: FromQuery[str] = ""
) -> Page:
    try:
        return _draw(request, wake, workdir or None)
    except Refused as error:
        return _draw(request, wake, None, error.about("workdir"), workdir=workdir)


@post("/memory", sync_to_thread=True)
def change(request: AnyRequest, wake: NamedDependency[Wakeful], data: Form) -> Page | Redirect:
    workdir, about = data.get("workdir") or None, cast(Scope, data.get("about", "person"))
    try:
        if "forget" in data:
            wake.forget(data["forget"], about=about, workdir=workdir)
        else:
            wake.remember(data.get("text", ""), about=about, workdir=workdir)
    except Refused as error:
        return _draw(
            request,
            wake,
            workdir,
            error if "forget" in data else error.about("text"),
            text=data.get("text", ""),
        )
    return see(f"/memory?{urlencode({'workdir': workdir or ''})}")


def _draw(
    request: AnyRequest,
    wake: Wakeful,
    folder: str | None,
    error: Refused | None = None,
    **typed: str,
) -> Page:
    held = wake.memory(workdir=folder)
    fields = {"text": "", "workdir": str(held.workdir), **typed}
    dreamt = facts_in(held.dream)
    return render(
        request, wake, "memory.html", error=error, held=held, dreamt=dreamt, fields=fields
    )


HANDLERS = [memory, change]
