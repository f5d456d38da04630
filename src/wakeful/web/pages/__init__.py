"""The pages: views of `Wakeful`, rendered on the server."""

from litestar import Router

from wakeful.web.pages import chat, inbox, job_forms, jobs, memory, overview, reviews, runs, watches

PAGES = Router(
    "/",
    route_handlers=[
        handler
        for module in (overview, jobs, job_forms, watches, runs, reviews, inbox, chat, memory)
        for handler in module.HANDLERS
    ],
    include_in_schema=False,
)
