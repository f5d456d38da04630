"""What the agent remembers."""

from typing import TypedDict, cast

from litestar.params import FromQuery, JSONBody

from wakeful.memory import Scope
from wakeful.web.api.bodies import Body
from wakeful.web.api.routing import Wake, operation


class MemoryView(TypedDict):
    workdir: str
    person: list[str]
    project: list[str]
    dream: str
    files: dict[str, str]


class MemoryChangeView(TypedDict):
    fact: str
    about: Scope
    changed: bool
    receipt: str


class Fact(Body, kw_only=True):
    text: str
    about: Scope | None = None
    workdir: str | None = None


@operation("GET /memory")
def memory(wake: Wake, workdir: FromQuery[str | None] = None) -> MemoryView:
    """The facts about the person and about a folder's project, and what the dream wrote there."""
    return cast(MemoryView, wake.memory(workdir=workdir)._asdict())


@operation("POST /memory")
def remember(wake: Wake, data: JSONBody[Fact]) -> MemoryChangeView:
    """Keeps a fact, by default about the person. Keeping it again changes nothing."""
    change = wake.remember(data.text, about=data.about or "person", workdir=data.workdir)
    return cast(MemoryChangeView, change._asdict())


@operation("POST /memory/forget")
def forget(wake: Wake, data: JSONBody[Fact]) -> MemoryChangeView:
    """Removes the one fact that has these words, and the dream's copies of it."""
    change = wake.forget(data.text, about=data.about, workdir=data.workdir)
    return cast(MemoryChangeView, change._asdict())


ROUTES = [memory, remember, forget]
