"""Mixes people, clocks, crashes and nodes, and holds the result against the five promises."""

from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.conftest import START
from tests.simulation.nodes import REQUEST_TOKENS, SteppedNode
from tests.simulation.reference import ModelJob, ModelRun
from wakeful import Refused, Settings, Wakeful
from wakeful.testing import VirtualClock

DAILY_TOKENS = 3500
STAGES = ("tick", "claim", "perform", "finish", "send", "record")

ACTIONS = [
    {"say": "hello"},
    {"run": "work"},
    {"ask": "look"},
    {"ask": "talk", "conversation": "main"},
    {"ask": "change", "allow": "net", "check": "verify"},
    {"ask": "risk", "allow": "write", "review": True},
]
job_options = st.builds(
    lambda action, **policies: action | policies,
    st.sampled_from(ACTIONS),
    missed=st.sampled_from(["once", "all", "skip"]),
    overlap=st.sampled_from(["skip", "queue", "replace"]),
    retries=st.sampled_from([0, 0, 1]),
)
hours = st.sampled_from([1, 2, 7])
index = st.integers(0, 5)
mostly = st.sampled_from([True, True, False])


class Simulation(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.clock = VirtualClock(START)
        settings = Settings(daily_tokens=DAILY_TOKENS, to=("phone",))
        self.wake = Wakeful(location, settings=settings, clock=self.clock)
        self.nodes = [SteppedNode(self.wake) for _ in range(3)]
        self.zombies = []
        self.jobs, self.runs = [], defaultdict(ModelRun)
        self.holders = {}
        """Each run that a living node is working on, and that node."""
        self.received = Counter()

    # People

    @initialize(first=st.lists(job_options, min_size=2, max_size=4), span=hours)
    def start(self, first, span):
        for options in first:
            self.add(options, span, True)
        self.clock.jump(hours=span)

    @precondition(lambda self: len(self.jobs) < 6)
    @rule(options=job_options, span=hours, recurring=st.booleans())
    def add(self, options, span, recurring):
        name, period = f"job{len(self.jobs)}", timedelta(hours=span)
        self.wake.add(f"{'every' if recurring else 'in'} {span}h", name=name, **options)
        first = self.clock.now() + period
        self.jobs.append(ModelJob(name, options, period if recurring else None, first))

    @rule(which=index, verb=st.sampled_from(["pause", "resume", "resume", "cancel", "run"]))
    def manage(self, which, verb):
        job = self.jobs[which % len(self.jobs)]
        try:
            getattr(self.wake, verb)(job.name)
        except Refused as refusal:
            assert job.state == "cancelled" or job.next is None or "are waiting" in str(refusal)
            return
        if verb == "resume" and job.state == "paused" and job.period:
            job.come_due(self.clock.now())
        job.state = {"pause": "paused", "resume": "active", "cancel": "cancelled"}.get(
            verb, job.state
        )

    @rule(which=index, span=st.sampled_from([None, 3, 5]), word=st.sampled_from("ab"))
    def edit(self, which, span, word):
        job, now = self.jobs[which % len(self.jobs)], self.clock.now()
        if job.state != "active" or not job.period:
            return
        job.come_due(now)
        if span and timedelta(hours=span) != job.period and (not job.due or now >= job.due[-1]):
            self.wake.edit(job.name, f"every {span}h")
            job.period = timedelta(hours=span)
            job.next = now + job.period
            return
        action = next(key for key in ("say", "run", "ask") if key in job.options)
        self.wake.edit(job.name, **{action: word})
        if job.options[action] != word:
            job.options = job.options | {action: word}
            for run in self.wake.runs(job.name, limit=None):
                if (run.state, run.phase) != ("review", "execute"):
                    self.runs[run.id].approved = False

    @precondition(lambda self: self.wake.reviews())
    @rule(which=index, verb=st.sampled_from(["approve", "approve", "rework", "reject", "stale"]))
    def decide(self, which, verb):
        reviews = self.wake.reviews()
        review = reviews[which % len(reviews)]
        name, run = self.wake.get_run(review.run).name, self.runs[review.run]
        lapsed = review.phase == "plan" and self.clock.now() - review.asked >= timedelta(days=7)
        if verb == "stale" or lapsed:
            with pytest.raises(Refused):
                self.wake.approve(name, version=review.version + 99 * (verb == "stale"))
            return
        getattr(self.wake, verb)(name, *["why"] * (verb != "approve"), version=review.version)
        if (verb, review.phase) in (("approve", "plan"), ("rework", "execute")):
            run.approved = True
            run.allowed += run.executions > 0

    # Time

    @rule(minutes=st.sampled_from([1, 60, 60, 120, 200, 7 * 60, -90, 30 * 60, 8 * 24 * 60]))
    def move_clock(self, minutes):
        self.clock.jump(minutes=minutes)

    # Nodes

    @rule(which=index, stage=st.sampled_from(STAGES), succeeds=mostly, passes=mostly)
    def one_transaction(self, which, stage, succeeds, passes):
        self._step(self.nodes[which % 3], stage, succeeds, passes)

    @rule(which=index, stages=st.integers(2, 6), succeeds=mostly, passes=mostly)
    def several_transactions(self, which, stages, succeeds, passes):
        for stage in STAGES[:stages]:
            self._step(self.nodes[which % 3], stage, succeeds, passes)

    @rule(
        which=index, span=st.sampled_from([2, 7, 24 * 7]), rounds=st.integers(2, 4), passes=mostly
    )
    def ordinary_life(self, which, span, rounds, passes):
        for _ in range(rounds):
            self.clock.jump(hours=span)
            self.several_transactions(which, len(STAGES), True, passes)

    @rule(
        which=index,
        stages=st.sampled_from([3, 3, 2, 5, 4, 1, 0]),
        how=st.sampled_from(["freeze", "kill", "tear"]),
    )
    def crash(self, which, stages, how):
        """Between any two transactions, or inside one. A frozen node comes back as a zombie."""
        node = self.nodes[which % 3]
        self.clock.jump(hours=2)
        for stage in STAGES[:stages]:
            self._step(node, stage, True, True)
        if how == "tear" and STAGES[stages] != "perform":
            getattr(node, STAGES[stages])(torn=True)
        node.die()
        self.wake.store.nodes.rescue(self.clock.now())
        self.holders = {id: held for id, held in self.holders.items() if held[1] is not node}
        self.nodes[which % 3] = SteppedNode(self.wake)
        self.zombies += [node] * (how == "freeze")

    @precondition(lambda self: self.zombies)
    @rule()
    def thaw(self):
        zombie = self.zombies.pop()
        assert zombie.finish() == [], "a late write was accepted"
        assert zombie.claim() == [], "a node that is not on record claimed a run"
        zombie.record()

    def _step(self, node, stage, succeeds, passes):
        if stage == "tick":
            node.tick()
            node.transact(node.store.reviews.expire, self.clock.now())
            for job in self.jobs:
                if job.state == "active":
                    job.come_due(self.clock.now())
        elif stage == "claim":
            for run, _ in node.claim():
                self._note_start(node, run)
        elif stage == "perform":
            for run, _ in node.perform(succeeds=succeeds, passes_check=passes):
                self.runs[run.id].checked |= {run.attempt} if passes else set()
                self.runs[run.id].allowed += any(r is run and o.postponed for r, o in node.ended)
        elif stage == "finish":
            expected = [run.id for run, _ in node.ended]
            finished = node.finish()
            assert [run.id for run in finished] == expected, "a run's end was lost"
            for run in finished:
                del self.holders[run.id]
                self._note_pause(run)
        elif stage == "send" and (delivery := node.send()):
            assert delivery.uncertain or not self.received[delivery.message.id], "unmarked repeat"
            self.received[delivery.message.id] += 1
        elif stage == "record":
            node.record()

    def _note_start(self, node, run):
        job, known = self._job_of(run), self.runs[run.id]
        assert job.state != "cancelled", "a cancelled job ran"
        assert run.attempt == known.attempts + 1, "an attempt is not on record"
        known.attempts += 1
        for other, _ in self.holders.values():
            assert other.name != run.name, "two runs of one job at once"
            assert not run.conversation or other.conversation != run.conversation, "two turns"
        self.holders[run.id] = run, node
        if run.phase == "execute":
            assert known.approved or not job.options.get("review"), "executed without approval"
            known.executions += 1
            limit = 1 + job.options["retries"] + known.allowed
            assert known.executions <= limit or not job.has_effects, "work was doubled"

    def _note_pause(self, run):
        """A job that keeps failing pauses itself, but never without saying so."""
        job = self._job_of(run)
        if job.state == "active" and self.wake.job(job.name).state == "paused":
            told = [message.text for message in self.wake.store.inbox.of_run(run.id)]
            assert any("is paused after" in text for text in told), "a silent pause"
            job.state = "paused"

    def _job_of(self, run):
        return self.jobs[int(run.name.removeprefix("job"))]

    # Promises

    @invariant()
    def the_record_is_true(self):
        runs = self.wake.runs(limit=None)
        messages = self.wake.inbox(limit=None)
        results = Counter(message.run for message in messages if message.kind == "result")
        alerted = {message.name for message in messages if message.kind == "alert"}
        by_hand = {
            id for (id,) in self.wake.store.db.rows("SELECT id FROM runs WHERE key NOT LIKE '%.%'")
        }
        for job in self.jobs:
            slots = [r for r in runs if r.name == job.name and r.id not in by_hand]
            covered = [
                slot for slot in job.due for r in slots if r.slot <= slot <= (r.last_slot or r.slot)
            ]
            assert covered == job.due, "a slot is not on record exactly once"
            assert sum(run.count for run in slots) == len(job.due), "the count of slots is wrong"
        for run in runs:
            job = self._job_of(run)
            assert (run.state == "running") == (run.id in self.holders), "a run was left behind"
            if run.state in ("failed", "interrupted"):
                assert run.name in alerted, f"a failure reached nobody: {run}"
            if run.state == "done" and not job.options.get("review"):
                assert results[run.id] == 1, "a result was lost or doubled"
            if run.state == "done" and "check" in job.options:
                assert run.attempt in self.runs[run.id].checked, "done without its check"

    @invariant()
    def spending_is_bounded(self):
        for spent in self.wake.usage(days=3000).by_day.values():
            assert spent.tokens < DAILY_TOKENS + REQUEST_TOKENS, "the budget was passed"

    @rule()
    def all_comes_right(self):
        """With healthy nodes and time, nothing stays queued and every message arrives."""
        for job in self.jobs:
            if job.state == "paused":
                self.manage(self.jobs.index(job), "resume")
        before = None
        while before != (before := self.wake.store.db.writes):
            for node in self.nodes:
                for stage in STAGES[1:]:
                    self._step(node, stage, True, True)
        waiting = [run for run in self.wake.runs(limit=None) if run.state == "queued"]
        blocked = {r.name for r in self.wake.runs(limit=None) if r.due and not r.ended}
        assert [run for run in waiting if run.name not in blocked] == [], "a run is stuck"
        assert {m.id for m in self.wake.inbox(limit=None)} <= set(self.received), "undelivered"

    def teardown(self):
        for node in self.nodes:
            node.die()
        self.wake.close()
