"""The pages: views of `Wakeful`, rendered on the server."""

from litestar import Router

from wakeful.errors import WakefulError
from wakeful.web.pages import chat, editing, inbox, jobs, overview, reviews, runs
from wakeful.web.pages.rendering import show_error

ROUTES = [
    Router(
        "/",
        route_handlers=[
            handler
            for module in (overview, jobs, editing, runs, reviews, inbox, chat)
            for handler in module.HANDLERS
        ],
        exception_handlers={WakefulError: show_error},
        include_in_schema=False,
    )
]
