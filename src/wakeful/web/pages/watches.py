"""What a watch would see now, for the form and for a job's page. Nothing is stored."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from litestar import post
from litestar.di import NamedDependency
from litestar.params import FromPath

from wakeful.api import Wakeful
from wakeful.core.options import FOR_WATCH
from wakeful.errors import Refused
from wakeful.text.items import MOST_NAMED, peeked
from wakeful.web.pages.fields import fields_in, in_forms_words, options_in
from wakeful.web.pages.rendering import Form, Page, fragment

LOOKING = (*FOR_WATCH, "workdir")
SHOWN = 10
"""Items from each source."""


@post("/peek", sync_to_thread=True)
@in_forms_words()
def peek_at_form(wake: NamedDependency[Wakeful], data: Form) -> Page:
    sources = [line for line in data.get("watch", "").splitlines() if line.strip()]
    return _draw(wake, sources or [""], options_in(fields_in(data, keys=LOOKING)))


@post("/jobs/{id:str}/peek", sync_to_thread=True)
@in_forms_words()
def peek_at_job(wake: NamedDependency[Wakeful], id: FromPath[str]) -> Page:
    spec = wake.job(id).spec
    return _draw(wake, spec.watch, {key: getattr(spec, key) or None for key in LOOKING})


def _draw(wake: Wakeful, sources: Sequence[str], options: dict[str, Any]) -> Page:
    def look(source: str, options: dict[str, Any]) -> dict[str, Any]:
        try:
            name, found, items = wake.peek(source, **options)
        except Refused as fault:
            if fault.option == "select" and options["select"] and len(sources) > 1:
                return look(source, options | {"select": None})  # It may be for another source.
            return {"fault": fault}
        text = peeked(name, found, items[:SHOWN], wake.site.tz, wake.clock.now())
        return {"text": text, "more": len(items[SHOWN:])}

    with ThreadPoolExecutor(MOST_NAMED) as threads:
        looks = [
            threads.submit(copy_context().run, look, source, options)
            for source in sources[:MOST_NAMED]
        ]
    sights = [each.result() for each in looks]
    return fragment(wake, "peek.html", sights=sights, others=len(sources[MOST_NAMED:]))


HANDLERS = [peek_at_form, peek_at_job]
