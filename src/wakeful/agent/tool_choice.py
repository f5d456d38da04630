"""Which tools a turn has, whoever takes it, and when it may end without a word."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from importlib import import_module
from typing import Any

from wakeful.agent.toolbox import Remote, Toolbox
from wakeful.agent.workspace_tools import AttendedWorkspaceTools, WorkspaceTools
from wakeful.core.grants import subjects
from wakeful.engine.failures import Failed
from wakeful.engine.turn import Turn
from wakeful.language import _
from wakeful.site import Site
from wakeful.tools import Caller, scheduling_tools


@asynccontextmanager
async def equipped(
    site: Site, turn: Turn, *for_a_person: Callable[..., Any]
) -> AsyncIterator[Toolbox]:
    """Gives a turn its tools. The MCP servers that it starts end with the block."""
    work = turn.work
    if turn.bare:
        yield Toolbox(work, [])
        return
    functions = await asyncio.to_thread(_functions, site, turn)
    functions += for_a_person if turn.attended else ()
    remote: list[Remote] = []
    granted = sorted({subject.partition(":")[0] for subject in subjects(turn.grants, "mcp")})
    async with AsyncExitStack() as held:
        if work.node.site.settings.mcp if turn.attended else granted:
            await asyncio.to_thread(import_module, "wakeful.agent.servers")
            from wakeful.agent.servers import Servers

            servers = await held.enter_async_context(aclosing(Servers(work)))
            if turn.attended:
                functions.append(servers.on_request(AttendedWorkspaceTools(site, turn)))
            else:
                remote = [tool for name in granted for tool in await servers.tools(name)]
        yield await asyncio.to_thread(Toolbox, work, functions, remote)


def check_answer(turn: Turn, answer: str, *, acted: bool) -> None:
    """Fails an empty answer that would leave somebody waiting in silence."""
    work = turn.work
    if turn.job is None:
        excused = acted
    else:
        spoke_otherwise = work.notices or work.again or work.gave_up or (turn.tools and acted)
        excused = bool(spoke_otherwise) or turn.job.spec.quiet
    if not (answer or excused):
        raise Failed(_("The model's answer was empty."))


def _functions(site: Site, turn: Turn) -> list[Callable[..., Any]]:
    if turn.attended:
        scheduling = scheduling_tools(site, caller=Caller.of_turn(turn))
        return [*scheduling, *AttendedWorkspaceTools(site, turn).tools(), *turn.tools]
    return [*WorkspaceTools(turn).tools(), *turn.ways_to_report, *turn.tools]
