"""`Wakeful`: the operations, and the ways to run the engine that fires the jobs."""

import os
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from wakeful import routines
from wakeful.clock import Clock
from wakeful.config.settings import Home, Settings
from wakeful.core.jobs import DEFAULT_AGENT, OWN_AGENT, Spec
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import add_job, draft_job, save_all, save_job
from wakeful.operations.apply_plans import apply_file, plan_apply
from wakeful.operations.backup import back_up, copy_to
from wakeful.operations.channels import add_channel, list_channels, remove_channel, test_channel
from wakeful.operations.connections import connect
from wakeful.operations.doctor import diagnose
from wakeful.operations.edits import edit_job
from wakeful.operations.explanations import explain_job, explain_run
from wakeful.operations.exports import export_jobs
from wakeful.operations.followers import has_new_upstream
from wakeful.operations.forecast import make_forecast
from wakeful.operations.habits import turn_off, turn_on
from wakeful.operations.import_plans import import_jobs, plan_import
from wakeful.operations.inbox import list_messages, mark_seen
from wakeful.operations.jobs import find_job
from wakeful.operations.lifecycle import (
    archive_job,
    cancel_job,
    change_jobs,
    delete_job,
    hand_over,
    open_runs,
    pause_job,
    resume_job,
    run_job,
    stop_job,
    stop_run,
    targets_of,
)
from wakeful.operations.listings import (
    each_job,
    each_run,
    get_run,
    last_run,
    list_jobs,
    list_runs,
)
from wakeful.operations.memory import forget, read_memory, remember
from wakeful.operations.occurrences import move_job, skip_job
from wakeful.operations.plans import carry_out
from wakeful.operations.receipts import (
    destination_of,
    firing_prospects,
    is_firing,
    is_served,
    live_nodes,
    permissions_of,
    receipt_of,
)
from wakeful.operations.reminders import confirm_job, snooze_job
from wakeful.operations.reviews import (
    approve,
    find_review,
    pending_reviews,
    reject,
    rework,
    terms_of,
)
from wakeful.operations.status import current_status, explain_problem, open_problems
from wakeful.operations.usage import usage_statement
from wakeful.operations.waits import standing_of, wait_for_job
from wakeful.operations.watches import peek
from wakeful.operations.webhooks import receive_delivery, report_flood, rotate_webhook, webhook_url
from wakeful.routines.mission.operations import continue_mission, mission_progress, start_mission
from wakeful.site import Site
from wakeful.store.nodes import Profile

if TYPE_CHECKING:  # These are slow to load, and most commands need none of them.
    from wakeful.engine.background import Background
    from wakeful.engine.context import Role
    from wakeful.engine.node import Node
    from wakeful.engine.pulling import TakenTurn
    from wakeful.engine.service import Service
    from wakeful.engine.turn import Agent, Turn
    from wakeful.tools.kit import Confirm, Toolkit


P = ParamSpec("P")
T = TypeVar("T")


def _method(
    operation: Callable[Concatenate[Site, P], T],
) -> Callable[Concatenate["Wakeful", P], T]:
    """Makes a method of an operation, by passing it the instance's site."""

    @wraps(operation)
    def method(wake: "Wakeful", /, *values: P.args, **named: P.kwargs) -> T:
        return operation(wake.site, *values, **named)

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
    add = _method(add_job)
    draft = _method(draft_job)
    save = _method(save_job)
    save_all = _method(save_all)
    edit = _method(edit_job)
    has_new_upstream = _method(has_new_upstream)

    # Changing a job's state
    pause = _method(pause_job)
    resume = _method(resume_job)
    cancel = _method(cancel_job)
    archive = _method(archive_job)
    delete = _method(delete_job)
    skip = _method(skip_job)
    move = _method(move_job)
    snooze = _method(snooze_job)
    done = _method(confirm_job)
    targets = _method(targets_of)
    change = _method(change_jobs)

    # Reading jobs
    job = _method(find_job)
    jobs = _method(list_jobs)
    each_job = _method(each_job)
    receipt = _method(receipt_of)
    destination = _method(destination_of)
    permissions = _method(permissions_of)
    why = _method(explain_job)
    peek = _method(peek)

    # Runs
    run = _method(run_job)
    wait = _method(wait_for_job)
    standing = _method(standing_of)
    stop = _method(stop_job)
    stop_run = _method(stop_run)
    hand_over = _method(hand_over)
    runs = _method(list_runs)
    each_run = _method(each_run)
    get_run = _method(get_run)
    last_run = _method(last_run)
    open_runs = _method(open_runs)
    explain_run = _method(explain_run)

    # Reviews
    reviews = _method(pending_reviews)
    review = _method(find_review)
    terms = _method(terms_of)
    approve = _method(approve)
    reject = _method(reject)
    rework = _method(rework)

    # The inbox and channels
    inbox = _method(list_messages)
    mark_seen = _method(mark_seen)
    channels = _method(list_channels)
    add_channel = _method(add_channel)
    connect = _method(connect)
    test_channel = _method(test_channel)
    remove_channel = _method(remove_channel)

    # The heartbeat, the dream, proactive messages and missions
    turn_on = _method(turn_on)
    turn_off = _method(turn_off)
    mission = _method(start_mission)
    continue_mission = _method(continue_mission)
    progress = _method(mission_progress)

    # Memory
    memory = _method(read_memory)
    remember = _method(remember)
    forget = _method(forget)

    # Webhooks
    webhook_url = _method(webhook_url)
    rotate_webhook = _method(rotate_webhook)
    receive = _method(receive_delivery)
    report_flood = _method(report_flood)

    # Jobs in files
    export = _method(export_jobs)
    apply = _method(apply_file)
    plan_apply = _method(plan_apply)
    import_jobs = _method(import_jobs)
    plan_import = _method(plan_import)
    carry_out = _method(carry_out)

    # Reports
    status = _method(current_status)
    problems = _method(open_problems)
    explain_problem = _method(explain_problem)
    forecast = _method(make_forecast)
    usage = _method(usage_statement)
    doctor = _method(diagnose)

    # Which processes fire jobs
    nodes = _method(live_nodes)
    is_firing = _method(is_firing)
    is_served = _method(is_served)
    firing_prospects = _method(firing_prospects)

    # The store
    backup = _method(back_up)
    copy_to = _method(copy_to)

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
