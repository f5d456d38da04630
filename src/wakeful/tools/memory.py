"""The `remember`, `forget` and `read_memory` tools."""

import shlex
from asyncio import to_thread
from collections.abc import Callable
from typing import Annotated

from wakeful.core.messages import as_data
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.memory import Scope
from wakeful.operations import memory
from wakeful.provenance import comes_from_person
from wakeful.site import Site
from wakeful.tools.caller import Caller
from wakeful.tools.calls import ANY_CASE, Answer, Needed, Tool, tool


def remember_tool(site: Site, caller: Caller) -> Tool:
    @tool()
    async def remember(fact: Needed, about: Annotated[Scope, ANY_CASE] = "person") -> Answer:
        """Keep one lasting fact for later conversations, in the person's own words."""
        fact = await to_thread(memory.checked_fact, site, fact)
        if about == "person":
            question, flags = _("Remember this about you, in every folder?"), []
        else:
            question, flags = _("Remember this about the project?"), ["--project"]
        await _require_consent(site, caller, question, fact, ["add", *flags])
        change = await to_thread(memory.remember, site, fact, about=about, workdir=caller.workdir)
        return _told(caller, change)

    return remember


def forget_tool(site: Site, caller: Caller) -> Tool:
    @tool()
    async def forget(fact: Needed) -> Answer:
        """Remove a fact from your memory."""
        act: Callable[..., memory.MemoryChange] = memory.forget
        try:
            fact = (await to_thread(memory.find_fact, site, fact, workdir=caller.workdir))[0]
        except NotFound:
            fact = await to_thread(memory.checked_fact, site, fact)
            act = memory.keep_from_dream
        await _require_consent(site, caller, _("Forget this?"), fact, ["forget"])
        return _told(caller, await to_thread(act, site, fact, workdir=caller.workdir))

    return forget


def reading_tool(site: Site, caller: Caller) -> Tool:
    """For another program's model. The built-in agent has the memory in its prompt."""

    @tool()
    def read_memory() -> Answer:
        """Read what is remembered about the person and this project."""
        held = memory.read_memory(site, workdir=caller.workdir)
        text = as_data("the memory", memory.in_words(held))
        return Answer(text, person=held.person, project=held.project, dream=held.dream)

    return read_memory


async def _require_consent(
    site: Site, caller: Caller, question: str, fact: str, verb: list[str]
) -> None:
    if await to_thread(comes_from_person, site, caller.run, fact):
        return
    if not await caller.agrees(question, fact):
        command = shlex.join(["wakeful", "memory", *verb, fact])
        raise Refused(
            "The memory was not changed, because the person has not said yes. Do not try again. "
            f"They can do it themselves: {command}"
        )


def _told(caller: Caller, change: memory.MemoryChange) -> Answer:
    caller.show(change.receipt)
    return Answer(change.receipt, fact=change.fact, about=change.about, changed=change.changed)
