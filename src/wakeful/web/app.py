"""The application: the pages, the API and the webhooks, behind one guard.

A handler gets these by naming them as parameters, typed `NamedDependency[…]`:

- `wake: Wakeful`. Its calls block, so declare the handler with `sync_to_thread=True`, or use
  `asyncio.to_thread` in an async one.
- `door: PageDoor`, to the conversations. A node on the server's event loop takes their turns.
- `changes: Changes`, to follow the store.

`static/` is served at `/static`. For templates, see `wakeful.web.templating`; for forms,
`wakeful.web.guard` and `wakeful.web.repeats`; for errors, `wakeful.web.refusals`.
"""

from pathlib import Path

from litestar import Litestar
from litestar.datastructures import CacheControlHeader
from litestar.di import Provide
from litestar.exceptions import InternalServerException
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp

from wakeful.api import Wakeful
from wakeful.web.access import Access
from wakeful.web.api import API, OPENAPI, TimeSchemas
from wakeful.web.changes import Changes
from wakeful.web.door import PageDoor
from wakeful.web.guard import Guard
from wakeful.web.hooks import hook_route
from wakeful.web.monitoring import monitoring_routes
from wakeful.web.negotiation import in_browsers_language
from wakeful.web.pages import PAGES
from wakeful.web.refusals import answer_error, no_such_address
from wakeful.web.repeats import OnlyOnce


def create_app(wake: Wakeful, door: PageDoor, changes: Changes, access: Access) -> ASGIApp:
    static = create_static_files_router(
        "/static",
        [Path(__file__).with_name("static")],
        cache_control=CacheControlHeader(private=True, max_age=300),
        # These come of a name that no file can have.
        exception_handlers={ValueError: no_such_address, InternalServerException: no_such_address},
    )
    given = {"wake": wake, "door": door, "changes": changes}
    app = Litestar(
        [API, hook_route(wake), *monitoring_routes(wake), static, PAGES],
        dependencies={name: _provide(value) for name, value in given.items()},
        exception_handlers={Exception: answer_error},
        openapi_config=OPENAPI,
        plugins=[TimeSchemas()],
        logging_config=None,
    )
    return in_browsers_language(Guard(OnlyOnce(app, wake.site), access))


def _provide(value: object) -> Provide:
    def provide() -> object:
        return value

    return Provide(provide, sync_to_thread=False)
