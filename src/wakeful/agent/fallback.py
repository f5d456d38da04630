"""Which model a turn asks, and what it does when that model fails: wait, change or give up."""

import asyncio
from dataclasses import dataclass, field
from datetime import timedelta

from pydantic_ai.exceptions import ModelAPIError

from wakeful.agent import faults
from wakeful.agent.client import Client
from wakeful.agent.providers import endpoint
from wakeful.core.messages import Draft
from wakeful.engine.failures import Failed
from wakeful.engine.work import Work
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.timing import format_duration

WAITS = (2, 4, 8, 16, 32, 60, 60, 60)
"""Seconds before each further try."""
WAITS_TO_CONNECT = WAITS[:2]
"""A person would rather hear at once that the server is not running."""
LONGEST_WAIT = timedelta(minutes=15)
WAITS_BEFORE_CHANGING = 2
"""A fault that passes within seconds is no reason to change the model."""
LONGEST_WAIT_BEFORE_CHANGING = 60


@dataclass
class Tries:
    """What one request has been through."""

    waits: int = 0
    failed: list[str] = field(default_factory=list)


class Models:
    """A turn's models, in the order in which they are asked. Make it in a thread."""

    def __init__(self, work: Work) -> None:
        self._work, self._settings = work, work.node.site.settings
        own = work.job.spec.model if work.job else None
        self._first = own or self._settings.model or ""
        # A job may have its own model so that its data goes nowhere else.
        self._names = list(
            dict.fromkeys((self._first, *(() if own else self._settings.fallback_models)))
        )
        self._clients = {self._first: self._load(self._first)}
        self._faults: dict[str, str] = {}
        self._told = {self._first}

    @property
    def current(self) -> Client:
        return self._clients[self._names[0]]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def recover(self, error: ModelAPIError, tries: Tries) -> None:
        """Returns when the request can be made again, to `current`."""
        work, name, failing = self._work, self._names[0], self.current.endpoint
        tries.failed.append(name)
        what = self._faults[name] = work.node.site.mask(faults.describe(error, failing))
        asked = error.retry_after or 0
        if not faults.may_pass(error, failing):
            failure = faults.failure(error, failing)
            if isinstance(failure, faults.Overflow):
                raise faults.Overflow(self.with_earlier_faults(str(failure))) from None
            # A fallback's own fault must not end a turn that the first model may yet finish.
            return await self._drop(
                str(failure), final=name == self._first and not faults.is_out_of_use(error)
            )
        if asked > LONGEST_WAIT.total_seconds():
            text = _("{fault} It asks for a wait of over {wait}.")
            return await self._drop(text.format(fault=what, wait=format_duration(LONGEST_WAIT)))
        if tries.waits >= WAITS_BEFORE_CHANGING or asked > LONGEST_WAIT_BEFORE_CHANGING:
            self._names.append(self._names.pop(0))
            await self._change_from(name)
            if self._names[0] not in tries.failed:
                return None
        waits = WAITS_TO_CONNECT if work.person and faults.never_connected(error) else WAITS
        if tries.waits >= len(waits):
            text = _("{fault} That was the last of {count} tries.")
            last = text.format(fault=what, count=len(tries.failed))
            raise Failed(self.with_earlier_faults(last, name)) from None
        seconds = max(waits[tries.waits], asked)
        tries.waits += 1
        wait = format_duration(timedelta(seconds=round(seconds)))
        await work.note("model_failed", what, work.node.clock.now() + timedelta(seconds=seconds))
        work.emit("status", _("{fault} Trying again in {wait}.").format(fault=what, wait=wait))
        return await work.node.clock.sleep(seconds)

    async def report_change(self) -> None:
        """Says that a fallback has answered: to a person in each turn, and for jobs once a day."""
        if (name := self._names[0]) in self._told:
            return
        self._told.add(name)
        work, site = self._work, self._work.node.site
        text = _("{fallback} is answering in place of {model}. {fault}").format(
            fallback=name, model=self._first, fault=self._faults[self._first]
        )

        def alert() -> None:
            if site.store.set_mark(f"fallback {name}", site.today().isoformat()):
                site.store.inbox.post_about(Draft("alert", text), [None], site.clock.now())

        if work.job:
            await work.node.write(alert)
        else:
            work.emit("receipt", text)

    def with_earlier_faults(self, fault: str, name: str | None = None) -> str:
        """Puts a model's fault, by default the current one's, beside those of the others."""
        each = self._faults | {name or self._names[0]: fault}
        return fault if len(each) == 1 else "\n".join(f"{n}: {f}" for n, f in each.items())

    async def _drop(self, fault: str, *, final: bool = False) -> None:
        """Asks the current model no more in this turn."""
        name = self._names[0]
        self._faults[name] = self._work.node.site.mask(fault)
        if not final:
            del self._names[0]
            await self._change_from(name)
        if final or not self._names:
            self._names.insert(0, name)  # A failed summary does not end the turn.
            raise Failed(self.with_earlier_faults(fault)) from None

    async def _change_from(self, failed: str) -> None:
        while self._names and (name := self._names[0]) not in self._clients:
            try:
                self._clients[name] = await asyncio.to_thread(self._load, name)
            except Refused as error:
                self._faults[self._names.pop(0)] = str(error)
        if self._names and self._names[0] != failed:
            await self._work.note("model_failed", self._faults[failed])
            text = _("{fault} Trying {model}.")
            self._work.emit("status", text.format(fault=self._faults[failed], model=self._names[0]))

    def _load(self, name: str) -> Client:
        return Client(endpoint(self._settings, name), self._settings.context_tokens)
