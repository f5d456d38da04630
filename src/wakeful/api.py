"""`Wakeful`: the operations, and the ways to run the engine that fires the jobs."""

import os
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from wakeful import operations, routines
from wakeful.clock import Clock
from wakeful.config.settings import Home, Settings
from wakeful.core.jobs import DEFAULT_AGENT, OWN_AGENT, Spec
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.routines import mission as missions
from wakeful.site import Site
from wakeful.store.nodes import Profile

if TYPE_CHECKING:  # These are slow to load, and most commands need none of them.
    from wakeful.engine.background import Background
    from wakeful.engine.context import Role
    from wakeful.engine.node import Node
    from wakeful.engine.pulling import TakenTurn
    from wakeful.engine.service import Service
    from wakeful.engine.turn import Agent, Turn
    from wakeful.operations import (  # noqa: F401 (mypy sees only the modules that are imported)
        additions,
        apply_plans,
        backup,
        channels,
        connections,
        doctor,
        edits,
        explanations,
        exports,
        followers,
        forecast,
        habits,
        import_plans,
        inbox,
        jobs,
        lifecycle,
        listings,
        memory,
        occurrences,
        plans,
        receipts,
        reminders,
        reviews,
        status,
        usage,
        waits,
        watches,
        webhooks,
    )
    from wakeful.tools.kit import Confirm, Toolkit


P = ParamSpec("P")
T = TypeVar("T")


class _Method(Generic[P, T]):
    """Makes a method of an operation, by passing it the instance's site.

    The operation is loaded on first use, since a command needs few of them.
    """

    def __init__(self, load: Callable[[], Callable[Concatenate[Site, P], T]]) -> None:
        self._load = load

    @cached_property
    def _function(self) -> Any:
        operation = self._load()

        @wraps(operation)
        def method(wake: "Wakeful", /, *values: P.args, **named: P.kwargs) -> T:
            return operation(wake.site, *values, **named)

        return method

    def __get__(self, wake: "Wakeful | None", owner: type | None = None) -> Callable[P, T]:
        method: Callable[P, T] = self._function.__get__(wake, owner)
        return method


class Wakeful:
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
            raise Refused(_("concurrency must be a whole number, and at least 1."))
        if agent is not None and not callable(agent):
            raise Refused(_("agent must be a function that takes a Turn."))
        self.clock = clock or Clock()
        location = None if store is None else os.fspath(store)
        self.site: Site = Site(Home(home), location, settings, self.clock, routines.SEQUELS, self)
        self.store = self.site.store
        self.has_own_agent = agent is not None
        self.node: Node | None = None
        self._agent, self._concurrency = agent, concurrency
        self._pulled = False
        self._starting = threading.Lock()
        self._node_id: str | None = None
        self._background: Background | None = None

    @property
    def settings(self) -> Settings:
        return self.site.settings

    # Adding and editing jobs
    add = _Method(lambda: operations.additions.add_job)
    draft = _Method(lambda: operations.additions.draft_job)
    save = _Method(lambda: operations.additions.save_job)
    save_all = _Method(lambda: operations.additions.save_all)
    edit = _Method(lambda: operations.edits.edit_job)
    has_new_upstream = _Method(lambda: operations.followers.has_new_upstream)

    # Changing a job's state
    pause = _Method(lambda: operations.lifecycle.pause_job)
    resume = _Method(lambda: operations.lifecycle.resume_job)
    cancel = _Method(lambda: operations.lifecycle.cancel_job)
    archive = _Method(lambda: operations.lifecycle.archive_job)
    delete = _Method(lambda: operations.lifecycle.delete_job)
    skip = _Method(lambda: operations.occurrences.skip_job)
    move = _Method(lambda: operations.occurrences.move_job)
    snooze = _Method(lambda: operations.reminders.snooze_job)
    done = _Method(lambda: operations.reminders.confirm_job)
    targets = _Method(lambda: operations.lifecycle.targets_of)
    change = _Method(lambda: operations.lifecycle.change_jobs)

    # Reading jobs
    job = _Method(lambda: operations.jobs.find_job)
    jobs = _Method(lambda: operations.listings.list_jobs)
    each_job = _Method(lambda: operations.listings.each_job)
    receipt = _Method(lambda: operations.receipts.receipt_of)
    destination = _Method(lambda: operations.receipts.destination_of)
    permissions = _Method(lambda: operations.receipts.permissions_of)
    why = _Method(lambda: operations.explanations.explain_job)
    peek = _Method(lambda: operations.watches.peek)

    # Runs
    run = _Method(lambda: operations.lifecycle.run_job)
    wait = _Method(lambda: operations.waits.wait_for_job)
    standing = _Method(lambda: operations.waits.standing_of)
    stop = _Method(lambda: operations.lifecycle.stop_job)
    stop_run = _Method(lambda: operations.lifecycle.stop_run)
    hand_over = _Method(lambda: operations.lifecycle.hand_over)
    runs = _Method(lambda: operations.listings.list_runs)
    each_run = _Method(lambda: operations.listings.each_run)
    get_run = _Method(lambda: operations.listings.get_run)
    last_run = _Method(lambda: operations.listings.last_run)
    open_runs = _Method(lambda: operations.lifecycle.open_runs)
    explain_run = _Method(lambda: operations.explanations.explain_run)

    # Reviews
    reviews = _Method(lambda: operations.reviews.pending_reviews)
    review = _Method(lambda: operations.reviews.find_review)
    terms = _Method(lambda: operations.reviews.terms_of)
    approve = _Method(lambda: operations.reviews.approve)
    reject = _Method(lambda: operations.reviews.reject)
    rework = _Method(lambda: operations.reviews.rework)

    # The inbox and channels
    inbox = _Method(lambda: operations.inbox.list_messages)
    mark_seen = _Method(lambda: operations.inbox.mark_seen)
    channels = _Method(lambda: operations.channels.list_channels)
    add_channel = _Method(lambda: operations.channels.add_channel)
    connect = _Method(lambda: operations.connections.connect)
    test_channel = _Method(lambda: operations.channels.test_channel)
    remove_channel = _Method(lambda: operations.channels.remove_channel)

    # The heartbeat, the dream, proactive messages and missions
    turn_on = _Method(lambda: operations.habits.turn_on)
    turn_off = _Method(lambda: operations.habits.turn_off)
    mission = _Method(lambda: missions.operations.start_mission)
    continue_mission = _Method(lambda: missions.operations.continue_mission)
    progress = _Method(lambda: missions.operations.mission_progress)

    # Memory
    memory = _Method(lambda: operations.memory.read_memory)
    remember = _Method(lambda: operations.memory.remember)
    forget = _Method(lambda: operations.memory.forget)

    # Webhooks
    webhook_url = _Method(lambda: operations.webhooks.webhook_url)
    rotate_webhook = _Method(lambda: operations.webhooks.rotate_webhook)
    receive = _Method(lambda: operations.webhooks.receive_delivery)
    report_flood = _Method(lambda: operations.webhooks.report_flood)

    # Jobs in files
    export = _Method(lambda: operations.exports.export_jobs)
    apply = _Method(lambda: operations.apply_plans.apply_file)
    plan_apply = _Method(lambda: operations.apply_plans.plan_apply)
    import_jobs = _Method(lambda: operations.import_plans.import_jobs)
    plan_import = _Method(lambda: operations.import_plans.plan_import)
    carry_out = _Method(lambda: operations.plans.carry_out)

    # Reports
    status = _Method(lambda: operations.status.current_status)
    problems = _Method(lambda: operations.status.open_problems)
    explain_problem = _Method(lambda: operations.status.explain_problem)
    forecast = _Method(lambda: operations.forecast.make_forecast)
    usage = _Method(lambda: operations.usage.usage_statement)
    doctor = _Method(lambda: operations.doctor.diagnose)

    # Which processes fire jobs
    nodes = _Method(lambda: operations.receipts.live_nodes)
    is_firing = _Method(lambda: operations.receipts.is_firing)
    is_served = _Method(lambda: operations.receipts.is_served)
    firing_prospects = _Method(lambda: operations.receipts.firing_prospects)

    # The store
    backup = _Method(lambda: operations.backup.back_up)
    copy_to = _Method(lambda: operations.backup.copy_to)

    def batch(self) -> AbstractContextManager[None]:
        """Makes the calls inside it one transaction: all or nothing, and far faster."""
        return self.store.db.batch()

    # Firing jobs in this process

    async def serve(self) -> None:
        """Fires jobs until it is cancelled."""
        import asyncio

        async with self.running():
            await asyncio.Event().wait()

    @asynccontextmanager
    async def running(self, role: "Role" = "serve") -> AsyncIterator["Node"]:
        """Fires jobs for as long as the block lasts."""
        from wakeful.agent.preloader import Preloader
        from wakeful.conversation.apps.listeners import Listeners
        from wakeful.engine.node import Node

        if self.node:
            raise Refused(_("This Wakeful is serving already."))
        self._node_id = self._node_id or os.urandom(6).hex()
        extras: list[Callable[[Node], Service]] = [Listeners] if role in ("serve", "chat") else []
        if role == "serve" and not (self._agent or self._pulled):
            extras.append(Preloader)
        self.node = Node(
            self._node_id,
            self.site,
            role,
            agents=self._agents,
            routines=routines.routine,
            extras=extras,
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
        """Stops the background thread, ends jobs that are not durable, and closes the store."""
        background, self._background = self._background, None
        try:
            if background:
                background.stop()
            elif self._node_id and not self.node:
                node, self._node_id = self._node_id, None
                with self.store.write():
                    self.store.recovery.retire(node, _("its program closed"), self.clock.now())
                self.store.db.release(node)
        finally:
            self.store.db.close()

    # For a program with a model or a loop of its own

    def take(self, conversation: str | None = None, *, timeout: float = 0) -> "TakenTurn | None":
        """Takes the next due `ask`, or returns None if there is none in time.

        End the turn with `done` or `fail`. Other kinds of job run in the background meanwhile.
        """
        from wakeful.engine.pulling import take

        if not (isinstance(timeout, int | float) and timeout >= 0):
            raise Refused(_("The timeout must be a number of seconds, and not below zero."))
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
        """Gives a model the scheduling tools; or, for a scheduled `turn`, its ways to report.

        Prompts that the model schedules enter `conversation`. `confirm` shows the person a question
        and returns True for a yes. Without it, nothing is granted or approved.
        """
        from wakeful.tools.kit import Toolkit

        return Toolkit(self.site, lambda: self.node, turn, conversation, workdir, confirm)

    # What the operations ask of this process: see `site.Process`

    def agent_fault(self, spec: Spec) -> str | None:
        from wakeful.agent import agent_fault

        if self._agent and spec.agent_name in (DEFAULT_AGENT, OWN_AGENT):
            return None
        return agent_fault(self.settings, spec, self.site.home.config)

    def node_id(self) -> str:
        nodes, now = self.store.nodes, self.clock.now()
        self._node_id = self._node_id or os.urandom(6).hex()
        if self.node is None and not nodes.has(self._node_id):
            # Jobs that died with an earlier process must give up their names.
            self.store.recovery.rescue(now)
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
        return available_agents(self.site, settings)
