"""One reminder that is skipped, moved, paused, snoozed and confirmed, while its nodes die."""

import asyncio
from datetime import timedelta

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.conftest import START
from tests.simulation.nodes import Inline, SteppedNode
from wakeful import Refused, Settings, Wakeful
from wakeful.testing import VirtualClock

PERIOD, NAG, NAGS = timedelta(hours=2), timedelta(minutes=10), 6


class Reminders(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.clock = VirtualClock(START)
        self.wake = Wakeful(location, settings=Settings(to=()), clock=self.clock)
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(Inline())
        self.node = SteppedNode(self.wake, self.loop, {})
        self.wake.add("every 2h", say="Pills", name="pills", nag=NAG, missed="all")
        self.coming = [START + PERIOD * number for number in range(1, 400)]
        self.ran, self.dropped, self.paused_until = [], [], None
        self.sent, self.last, self.repeats = 0, None, {}
        """Each repeat has its time, the nags that are left, and whether it was snoozed."""

    def _is_paused(self):
        return self.paused_until is not None

    @rule()
    def skip(self):
        if not self._is_paused():
            self.wake.skip("pills")
            self.dropped.append(self.coming.pop(0))

    @rule(minutes=st.sampled_from([7, 60, 120, 250]))
    def move(self, minutes):
        to = self.clock.now() + timedelta(minutes=minutes, seconds=len(self.dropped) + 1)
        if self._is_paused() or to in self.dropped:
            return
        if to in self.coming[1:]:
            with pytest.raises(Refused):
                self.wake.move("pills", to)
            return
        self.wake.move("pills", to)
        self.coming = sorted([to, *self.coming[1:]])

    @rule(hours=st.sampled_from([1, 4]))
    def pause(self, hours):
        self.paused_until = self.clock.now() + timedelta(hours=hours)
        self.wake.pause("pills", self.paused_until)

    @rule(minutes=st.sampled_from([10, 200]))
    def snooze(self, minutes):
        if self.last and not self._is_paused():
            self.wake.snooze("pills", f"{minutes}m")
            self.repeats.pop(self.last, None)
            self.repeats[self.last] = self.clock.now() + timedelta(minutes=minutes), NAGS, True

    @rule()
    def done(self):
        if self.last:
            self.wake.done("pills")
            self.repeats.clear()

    @rule(
        minutes=st.sampled_from([5, 10, 120, 300]),
        rounds=st.sampled_from([1, 8]),
        dies=st.booleans(),
    )
    def time_passes(self, minutes, rounds, dies):
        for _ in range(rounds if minutes == 10 else 1):
            self.clock.advance(minutes=minutes)
            if dies:
                self.node.tick(torn=True)
                self.node.die()
                self.node = SteppedNode(self.wake, self.loop, {})
            self.node.tick()
            while self.node.claim():
                self.node.perform(succeeds=True, passes_check=True)
                self.node.finish()
            self.node.tick()
            self._expect(self.clock.now())

    def _expect(self, now):
        if self._is_paused():
            if self.paused_until > now:
                return
            while self.coming[0] < self.paused_until:
                self.dropped.append(self.coming.pop(0))
            self.paused_until = None
        for slot, (due, nags, snoozed) in list(self.repeats.items()):
            if due <= now and (nags or snoozed):
                self.sent, self.last = self.sent + 1, slot
                self.repeats[slot] = now + NAG, nags - (not snoozed), False
        while self.coming[0] <= now:
            self.ran.append(slot := self.coming.pop(0))
            self.repeats = {key: each for key, each in self.repeats.items() if each[2]}
            self.sent, self.last, self.repeats[slot] = self.sent + 1, slot, (now + NAG, NAGS, False)

    @invariant()
    def each_time_runs_or_is_on_record_and_each_message_comes_once(self):
        runs, now = self.wake.runs(limit=None), self.clock.now()
        assert sorted(run.slot for run in runs if run.attempt) == self.ran, "the wrong times ran"
        skipped = sum(run.count for run in runs if not run.attempt)
        assert skipped == sum(slot <= now for slot in self.dropped), "a skip is not on record"
        sent = sum(message.kind == "result" for message in self.wake.inbox(limit=None))
        assert sent == self.sent, "a reminder was lost or doubled"
        assert self._is_paused() or self.wake.job("pills").next == self.coming[0]

    def teardown(self):
        self.node.die()
        self.wake.close()
        self.loop.close()
