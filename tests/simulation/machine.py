"""Mixes people, clocks, crashes and nodes, and holds the result against the five promises."""

import asyncio
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.conftest import START
from tests.simulation.nodes import REQUEST_TOKENS, Inline, SteppedNode
from tests.simulation.reference import ModelChannel, ModelJob, ModelRun, held_up, in_trouble
from wakeful import Refused, Settings, Wakeful
from wakeful.core.messages import Draft
from wakeful.testing import VirtualClock

DAILY_TOKENS = 3500
STAGES = ("tick", "claim", "perform", "finish", "send", "record")
HOUR, STRIDE = timedelta(hours=1), timedelta(minutes=3)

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
        self.channels = {"phone": ModelChannel(), "mail": ModelChannel()}
        addresses = {name: f"json://127.0.0.1/{name}" for name in self.channels}
        settings = Settings(daily_tokens=DAILY_TOKENS, to=("phone",), channels=addresses)
        self.wake = Wakeful(location, settings=settings, clock=self.clock)
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(Inline())
        self.nodes = [self._new_node() for _ in range(3)]
        self.zombies = []
        self.jobs, self.runs = [], defaultdict(ModelRun)
        self.holders = {}
        """Each run that a living node is working on, and that node."""

    def _new_node(self):
        return SteppedNode(self.wake, self.loop, self.channels)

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
        if job.state == "damaged":
            return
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
            job.next = job.first = now + job.period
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
        if self._job_of(self.wake.get_run(review.run)).state == "damaged":
            return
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

    @rule(minutes=st.sampled_from([1, 60, 60, 120, 200, 7 * 60, 30 * 60, 8 * 24 * 60]))
    def move_clock(self, minutes):
        self.clock.jump(minutes=minutes)

    @rule(minutes=st.sampled_from([45, 120]))
    def set_clock_back(self, minutes):
        self._step(self.nodes[0], "tick", True, True)
        self.clock.jump(minutes=-minutes)
        for job in self.jobs if minutes > 65 else ():
            job.rewind(self.clock.now())
        self._step(self.nodes[0], "tick", True, True)

    @rule(which=index, span=st.sampled_from([8, 4 * 24]), stages=st.integers(1, 6))
    def wrong_clock(self, which, span, stages):
        self.clock.jump(hours=span)
        self.several_transactions(which, stages, True, True)
        self.set_clock_back(span * 60)

    # Slow faults

    @rule(which=index, span=st.sampled_from([0, 2, 7]))
    def hang(self, which, span):
        """What the node starts now goes on until the node dies, or all comes right."""
        node = self.nodes[which % 3]
        self.several_transactions(which, 2, True, True)
        node.hung, node.claimed = node.hung + node.claimed, []
        self.clock.jump(hours=span)

    @rule(fault=st.sampled_from(["dead", "picky", "picky", None]))
    def change_phone(self, fault):
        phone = self.channels["phone"]
        last = self.wake.store.db.value("SELECT max(id) FROM messages") or 0
        phone.dead = fault == "dead"
        phone.disliked = {last + 1, last + 3} if fault == "picky" else set()
        with self.wake.batch():
            for text in ("first", "second"):
                self.wake.store.inbox.post(Draft("notice", text), self.clock.now())

    @precondition(lambda self: all(job.state != "damaged" for job in self.jobs))
    @rule(
        which=index,
        change=st.sampled_from(["next_at = 1e17", "spec = '{'", "created = 1e17", "fires = -1"]),
    )
    def damage_job(self, which, change):
        job = self.jobs[which % len(self.jobs)]
        if job.state == "active" and job.period:
            self._change(f"UPDATE jobs SET {change} WHERE name = ?", job.name)
            job.state = "damaged"

    @rule(change=st.sampled_from(["due = 1e17", "phase = '?'", "retried = -1"]))
    def damage_run(self, change):
        oldest = "SELECT min(id) FROM runs WHERE state = 'queued'"
        self._change(f"UPDATE runs SET {change} WHERE id = ({oldest})")
        self.wake.store.damage.sweep(self.clock.now())

    def _change(self, sql, *values):
        with self.wake.store.write():
            self.wake.store.db.execute(sql, *values)
        self.clock.jump(minutes=1)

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
        self.wake.store.recovery.rescue(self.clock.now())
        self.holders = {id: held for id, held in self.holders.items() if held[1] is not node}
        self.nodes[which % 3] = self._new_node()
        self.zombies += [node] * (how == "freeze")

    @precondition(lambda self: self.zombies)
    @rule()
    def thaw(self):
        zombie = self.zombies.pop()
        assert zombie.finish() == [], "a late write was accepted"
        assert zombie.claim() == [], "a node that is not on record claimed a run"
        zombie.record()
        sending = "SELECT count(*) FROM deliveries WHERE state = 'sending' AND node = ?"
        assert not self.wake.store.db.value(sending, zombie.id), "a send that nobody would rescue"

    def _step(self, node, stage, succeeds, passes):
        if stage == "tick":
            node.tick()
            node.transact(node.store.decisions.expire, self.clock.now())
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
        else:
            node.send()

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
            if job.state == "damaged":
                continue
            slots = [r for r in runs if r.name == job.name and r.id not in by_hand]
            covered = [
                slot for slot in job.due for r in slots if r.slot <= slot <= (r.last_slot or r.slot)
            ]
            if job.rewound:
                assert not set(job.due) - set(covered), f"a wrong clock lost a slot of {job.name}"
                continue
            assert covered == job.due, "a slot is not on record exactly once"
            assert sum(run.count for run in slots) == len(job.due), "the count of slots is wrong"
        for run in runs:
            job = self._job_of(run)
            assert (run.state == "running") == (run.id in self.holders), "a run was left behind"
            if job.state == "damaged":
                continue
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

    @invariant()
    def repeats_are_marked(self):
        assert not any(each.unmarked_repeats for each in self.channels.values()), "unmarked repeat"

    @rule(which=index, works=st.booleans())
    def an_hour_passes(self, which, works):
        """With one node awake, whatever is held up from start to end has been reported."""
        node, phone, rows = self.nodes[which % 3], self.channels["phone"], self.wake.store.db.rows
        for other in self.nodes:
            self._send_all(other)
        self._step(node, "tick", True, True)
        start, held = self.clock.now(), self._held_up(self.clock.now())
        unsent = "SELECT message FROM deliveries WHERE channel = 'phone' AND state = 'pending'"
        owed, reported = set(rows(unsent)), self._reported()
        while True:
            for stage in STAGES[: 4 if works else 1]:
                self._step(node, stage, True, True)
            dues = [node.look(), self._send_all(node), node.look(), start + HOUR]
            reported |= self._reported()
            if (now := self.clock.now()) >= start + HOUR:
                break
            # Time passes only to where a service asked to be woken, so a wrong answer shows.
            due = min(filter(None, [*dues, node.store.firing.next_due()]))
            self.clock.advance_to(min(max(due, now + STRIDE), start + HOUR))

        for job in self.jobs:
            assert job.state != "damaged" or job.name in reported, "damage was not reported"
        for name, id, _ in held & self._held_up(start):
            run = self.wake.get_run(id)
            put_off = "Today" in reported and run.due and run.due > start
            if self._job_of(run).state == "active" and not put_off:
                assert name in reported, f"overdue work was not reported: {run}"
        for (id,) in owed & set(rows(unsent)):
            assert phone.dead or id in phone.disliked, "a message was held up by another"
            assert "phone" in reported, "a failing channel was not reported"

    def _send_all(self, node):
        while (due := node.send()) and due <= self.clock.now():
            pass
        return due

    def _held_up(self, now):
        sql = """SELECT r.id, j.name, r.state, r.attempt, r.slot
                 FROM runs r JOIN jobs j ON j.seq = r.job ORDER BY r.id"""
        return held_up(self.wake.store.db.rows(sql), now.timestamp())

    def _reported(self):
        """An alert counts once a channel has taken it, or the owner knows that one refuses it."""
        sql = "SELECT id, text FROM messages WHERE kind = 'alert' AND run IS NULL ORDER BY id"
        alerts = self.wake.store.db.rows(sql)
        received = set().union(*(channel.received for channel in self.channels.values()))
        heard = in_trouble(text for id, text in alerts if id in received)
        refused = self.channels["phone"].disliked
        unheard = (text for id, text in alerts if id in received | refused or "phone" in heard)
        return heard | in_trouble(unheard)

    @rule()
    def all_comes_right(self):
        """With healthy nodes and time, nothing stays queued and every message arrives."""
        for job in self.jobs:
            if job.state == "paused":
                self.manage(self.jobs.index(job), "resume")
        for node in self.nodes:
            node.claimed, node.hung = node.claimed + node.hung, []
        self.change_phone(None)
        for pause in (0, 1):  # An hour is more than the longest wait between tries.
            self.clock.jump(hours=pause)
            before = None
            while before != (before := self._progress()):
                for node in self.nodes:
                    for stage in STAGES[1:]:
                        self._step(node, stage, True, True)
        runs = [r for r in self.wake.runs(limit=None) if self._job_of(r).state != "damaged"]
        blocked = {run.name for run in runs if run.due and not run.ended}
        stuck = [run for run in runs if run.state == "queued" and run.name not in blocked]
        assert stuck == [], "a run is stuck"
        given_up = self.wake.store.db.rows("SELECT message FROM deliveries WHERE state = 'failed'")
        owed = {m.id for m in self.wake.inbox(limit=None) if m.kind != "notice"}
        received = set().union(*(channel.received for channel in self.channels.values()))
        assert owed - {id for (id,) in given_up} <= received, "undelivered"

    def _progress(self):
        rows = self.wake.store.db.rows
        return [
            rows("SELECT id, state, attempt FROM runs ORDER BY id"),
            rows("SELECT id, state, attempts FROM deliveries ORDER BY id"),
        ]

    def teardown(self):
        for node in self.nodes:
            node.die()
        self.wake.close()
        self.loop.close()
