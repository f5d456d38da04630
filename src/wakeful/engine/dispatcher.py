"""Claims queued runs, starts them, and records how they end, many to a transaction."""

import asyncio
from collections import Counter
from datetime import datetime
from functools import partial

from wakeful.core.facts import Fact
from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.core.needs import agent_of, lane_of
from wakeful.core.runs import Outcome, Run
from wakeful.engine.attempt import Routines, start
from wakeful.engine.context import Context
from wakeful.engine.enrolment import Enrolment
from wakeful.engine.failures import lost
from wakeful.engine.service import Service
from wakeful.engine.turn import Agent, take_turn
from wakeful.engine.work import Work
from wakeful.errors import StoreError
from wakeful.journal import log_fired, log_run
from wakeful.language import N_, _
from wakeful.store.claiming import Claimed
from wakeful.store.finishing import Ending
from wakeful.store.firing import Fired

Attempt = tuple[int, int]
Owned = dict[Attempt, str | None]

STOPPED = N_("wakeful was stopped")


class Dispatcher(Service):
    def __init__(
        self, node: Context, enrolment: Enrolment, lanes: dict[str, int], routines: Routines
    ) -> None:
        super().__init__(node)
        self.lanes = lanes
        """How many runs of each kind may be under way at once."""
        self._enrolment, self._routines = enrolment, routines
        self.working: dict[Attempt, Work] = {}
        self.ended: list[Ending] = []
        self._busy = Counter[str]()
        self._turning = asyncio.Lock()

    @property
    def asleep(self) -> bool:
        """The ticker takes steps for it too, and a stopping node must wait for what they start."""
        return super().asleep and not self._turning.locked()

    async def step(self, firing: datetime | None = None) -> datetime | None:
        """With `firing`, the jobs due at that instant fire in the same transaction.

        It may be up to the clock's `lead` ahead. No work starts before it.
        """
        await self._enrolment.keep()
        async with self._turning:
            endings, self.ended = self.ended, []
            room = {lane: limit - self._busy[lane] for lane, limit in self.lanes.items()}
            if self._enrolment.pulled:
                room["ask"] = 0
            try:
                fired, finished, owned, claimed, retry = await self.node.call(
                    self._turn_over, endings, room, firing, not self.working
                )
            except StoreError:
                self.ended[:0] = endings
                raise
            log_fired(fired)
            for run in finished:
                log_run(run.state, run, run.error or run.reason)
                self.node.emit("ended", run)
            self._reconcile(owned)
            for run, job in claimed:
                self._start(run, job)
            if strays := owned.keys() - self.working - {(r.id, r.attempt) for r, _ in self.ended}:
                await self._give_back(strays)
        return retry

    async def pull(self, agent: Agent, conversation: str | None) -> Work | None:
        """Starts one `ask` run now, whatever the lane's limit, with the agent given."""

        def claim() -> Claimed:
            with self.store.write(concurrent=True):
                return self.store.claiming.claim(
                    self.node.id, {"ask": 1}, self.clock.now(), conversation=conversation
                )

        async with self._turning:
            for run, job in await self.node.call(claim):
                return self._start(run, job, agent)
        return None

    def halt_all(self, why: str | None = None) -> None:
        for work in self.working.values():
            work.halt(Outcome(state="interrupted", error=why or _(STOPPED), blameless=True))

    def _turn_over(
        self, endings: list[Ending], room: dict[str, int], firing: datetime | None, idle: bool
    ) -> tuple[Fired, list[Run], Owned, Claimed, datetime | None]:
        store, node = self.store, self.node.id
        if not (firing or endings or store.claiming.anything_queued()):
            return [], [], store.claiming.owned(node), [], None
        with store.write(concurrent=True):
            now = self.clock.now()
            if firing and now < firing <= now + self.clock.lead:
                now = firing  # The disk syncs while the last of the wait passes.
            finished = store.finishing.finish(endings, now)
            fired = store.firing.fire_due(now) if firing else []
            claimed = store.claiming.claim(node, room, now)
            # A claim wakes this service again, so what its runs do not need is read next time.
            owned = {} if claimed and idle else store.claiming.owned(node)
            retry = None if claimed else store.claiming.next_retry(now)
            if firing and _any_unclaimed(fired, claimed):
                self.clock.block_until(now)  # Or another node could start one of them early.
        self.clock.block_until(now)
        return fired, finished, owned, claimed, retry

    def _start(self, run: Run, job: Job | None, agent: Agent | None = None) -> Work:
        log_run("delivering", run)
        name = agent_of(run.need)
        own_agent = bool(agent) or name == OWN_AGENT
        answer = partial(take_turn, agent or self._enrolment.agents.get(name))
        work = Work(self.node, run, job, answer, own_agent=own_agent)
        self.working[run.id, run.attempt] = work
        self._busy[lane_of(run.need)] += 1
        start(work, self._routines, self._end)
        return work

    def _end(self, run: Run, outcome: Outcome) -> None:
        del self.working[run.id, run.attempt]
        self._busy[lane_of(run.need)] -= 1
        self.ended.append((run, outcome))
        self.ring()

    def _reconcile(self, owned: Owned) -> None:
        """Stops work that has been cancelled, or that the store no longer says is this node's."""
        for attempt, work in self.working.items():
            if attempt not in owned:
                work.halt(lost())
            elif reason := owned[attempt]:
                work.halt(Outcome(state="cancelled", reason=Fact(reason)))

    async def _give_back(self, strays: set[Attempt]) -> None:
        """A claim can reach the disk although its answer was lost on the way back."""
        running = await self.node.call(self.store.runs.running, self.node.id)
        self.ended += [(run, lost()) for run in running if (run.id, run.attempt) in strays]
        self.ring()


def _any_unclaimed(fired: Fired, claimed: Claimed) -> bool:
    taken = {(run.job_seq, run.slot) for run, _ in claimed}
    return any((job.seq, slot.at) not in taken for job, slot in fired)
