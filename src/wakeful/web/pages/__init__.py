"""The pages: views of `Wakeful`, rendered on the server."""

from litestar import Router

from wakeful.web.pages import (
    channels,
    chat,
    inbox,
    job_forms,
    jobs,
    memory,
    overview,
    reviews,
    runs,
    watches,
)

MODULES = (overview, jobs, job_forms, watches, runs, reviews, inbox, chat, memory, channels)
PAGES = Router(
    "/",
    route_handlers=[handler for module in MODULES for handler in module.HANDLERS],
    include_in_schema=False,
)
