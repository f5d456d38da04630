"""The pages: views of `Wakeful`, rendered on the server."""

from litestar import Router

from wakeful.web.pages import chat, editing, inbox, jobs, overview, reviews, runs

PAGES = Router(
    "/",
    route_handlers=[
        handler
        for module in (overview, jobs, editing, runs, reviews, inbox, chat)
        for handler in module.HANDLERS
    ],
    include_in_schema=False,
)
