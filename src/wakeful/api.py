"""`Wakeful`: the operations, and the ways to run the engine that fires the jobs."""

import os
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Self

from wakeful import autonomy
from wakeful.autonomy.mission.operations import Missions
from wakeful.clock import Clock
from wakeful.core.jobs import DEFAULT_AGENT, OWN_AGENT, Spec
from wakeful.errors import Refused
from wakeful.settings import Home, Settings
from wakeful.site import Site
from wakeful.store.nodes import Profile

if TYPE_CHECKING:
    from wakeful.engine.background import Background
    from wakeful.engine.node import Node, Role
    from wakeful.engine.pulling import TakenTurn
    from wakeful.engine.turn import Agent, Turn
    from wakeful.tools.kit import Confirm, Toolkit


class Wakeful(Missions):
    """A store of jobs, and the engine for it.

    `store` is a SQLite file or a PostgreSQL URL; without it, the home's store is used. `agent` is
    a function, plain or async, that answers each due `ask`; without it, the configured model does.
    `concurrency` is how many turns run at once. `settings` takes the place of the config file.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        agent: "Agent | None" = None,
        concurrency: int | None = None,
        settings: Settings | None = None,
        home: str | os.PathLike[str] | None = None,
        clock: Clock | None = None,
    ) -> None:
        if concurrency is not None and not (isinstance(concurrency, int) and concurrency >= 1):
            raise Refused("concurrency must be a whole number, and at least 1.")
        if agent is not None and not callable(agent):
            raise Refused("agent must be a function that takes a Turn.")
        self.clock = clock or Clock()
        location = None if store is None else os.fspath(store)
        self.site = Site(Home(home), location, settings, self.clock, autonomy.SEQUELS)
        self.store = self.site.store
        self.has_own_agent = agent is not None
        self.node: Node | None = None
        self._agent, self._concurrency = agent, concurrency
        self._pulled = False
        self._starting = threading.Lock()
        self._node_id: str | None = None
        self._background: Background | None = None

    async def serve(self) -> None:
        """Fires jobs until it is cancelled."""
        import asyncio

        async with self.running():
            await asyncio.Event().wait()

    @asynccontextmanager
    async def running(self, role: "Role" = "serve") -> AsyncIterator["Node"]:
        """Fires jobs for as long as the block lasts."""
        from wakeful.engine.node import Node

        if self.node:
            raise Refused("This Wakeful is serving already.")
        self._node_id = self._node_id or os.urandom(6).hex()
        self.node = Node(
            self._node_id,
            self.site,
            role,
            agents=self._agents,
            routines=autonomy.routine,
            concurrency=self._concurrency,
            pulled=self._pulled,
        )
        try:
            async with self.node.running() as node:
                yield node
        finally:
            self.node = self._node_id = None
            self._pulled = False

    def __enter__(self) -> Self:
        """Fires jobs on a background thread."""
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the background thread, ends the jobs that are not durable, and lets go."""
        background, self._background = self._background, None
        try:
            if background:
                background.stop()
            elif self._node_id and not self.node:
                node, self._node_id = self._node_id, None
                with self.store.write():
                    self.store.nodes.retire(node, "its program closed", self.clock.now())
                self.store.db.release(node)
        finally:
            self.store.db.close()

    def take(self, conversation: str | None = None, *, timeout: float = 0) -> "TakenTurn | None":
        """The next due `ask`, for a program with a loop of its own; None if there is none in time.

        End the turn with `done` or `fail`. Other kinds of job run in the background meanwhile.
        """
        from wakeful.engine.pulling import take

        if not (isinstance(timeout, int | float) and timeout >= 0):
            raise Refused("The timeout must be a number of seconds, and not below zero.")
        with self._starting:
            self._pulled = self.node is None
            background = self._background or self._start()
        return background.call(take(background.node, conversation, timeout))

    def tools(
        self,
        turn: "Turn | None" = None,
        *,
        conversation: str | None = None,
        workdir: str | os.PathLike[str] | None = None,
        confirm: "Confirm | None" = None,
    ) -> "Toolkit":
        """The scheduling tools for a model; or, for a scheduled `turn`, its ways to report.

        Prompts that the model schedules enter `conversation`. `confirm` shows the person a question
        and returns True for a yes. Without it, nothing is granted or approved.
        """
        from wakeful.tools.kit import Toolkit

        return Toolkit(self, turn, conversation, workdir, confirm)

    def agent_fault(self, spec: Spec) -> str | None:
        from wakeful.agent import agent_fault

        if self._agent and spec.agent_name in (DEFAULT_AGENT, OWN_AGENT):
            return None
        return agent_fault(self.settings, spec, self.site.home.config)

    def node_id(self) -> str:
        nodes, now = self.store.nodes, self.clock.now()
        self._node_id = self._node_id or os.urandom(6).hex()
        if self.node is None and not nodes.has(self._node_id):
            nodes.rescue(now)  # Jobs that died with an earlier process must give up their names.
            # On record before it serves, so that its jobs are cleared away even if it never does.
            self.store.db.hold(self._node_id)
            with self.store.write():
                profile = Profile(role="once", host="", pid=os.getpid(), started=now)
                nodes.enrol(self._node_id, profile)
        return self._node_id

    def _start(self) -> "Background":
        from wakeful.engine.background import Background

        self._background = Background(self.running())
        return self._background

    def _agents(self, settings: Settings) -> "Mapping[str, Agent]":
        from wakeful.agent import available_agents

        if self._agent:
            return dict.fromkeys((DEFAULT_AGENT, OWN_AGENT), self._agent)
        return available_agents(self, settings)
