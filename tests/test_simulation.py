"""The seeded simulation. SIMULATION=long runs far more of it, and SEED picks other histories."""

import inspect
import os
import shutil
import textwrap
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import RULE_MARKER, run_state_machine_as_test

from tests.simulation.machine import Simulation
from tests.simulation.reminders import Reminders
from wakeful import problems
from wakeful.config.settings import Settings
from wakeful.core import slots, verdict
from wakeful.engine import actions
from wakeful.engine.courier import Courier
from wakeful.store.damage import Damage
from wakeful.store.decisions import Decisions
from wakeful.store.finishing import Finishing
from wakeful.store.outbox import Outbox
from wakeful.store.rewinding import Rewinding

LONG = os.environ.get("SIMULATION") == "long"


@pytest.fixture
def simulate(request, database, store_location, empty_sqlite, workdir):
    numbers = count()

    def fresh(machine):
        if database == "sqlite":
            return machine(shutil.copy(empty_sqlite, f"{store_location}{next(numbers)}"))
        request.getfixturevalue("postgres").empty()
        return machine(store_location)

    def run(
        histories,
        phases=(Phase.generate, Phase.shrink),
        machine=Simulation,
        steps=60 if LONG else 25,
    ):
        limits = settings(
            max_examples=histories,
            stateful_step_count=steps,
            phases=phases,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        seeded = seed(int(os.environ.get("SEED", 1)))(lambda: fresh(machine))
        run_state_machine_as_test(seeded, settings=limits)

    return run


@pytest.mark.timeout(0 if LONG else 120)
@pytest.mark.database("sqlite", "postgres")
def test_five_promises_hold_whatever_happens(simulate, database):
    simulate({"sqlite": 30, "postgres": 6}[database] * (15 if LONG else 1))


@pytest.mark.timeout(0 if LONG else 120)
def test_skips_moves_snoozes_and_nags_hold_whatever_happens(simulate):
    simulate(300 if LONG else 20, machine=Reminders)


def limited_to(rules):
    """The simulation with only these of its rules, so that it soon meets a break."""

    def plain(method):
        return lambda *values: method(*values)

    others = {
        name: plain(method)
        for name, method in vars(Simulation).items()
        if hasattr(method, RULE_MARKER) and name not in rules.split()
    }
    return type("Limited", (Simulation,), others)


BREAKS = {
    "a slot is not on record": (slots._catch_up, "if before:", "if False:", "ordinary_life"),
    "work was doubled": (verdict._safe_to_repeat, 'run.phase == "plan"', "True", "crash"),
    "a late write was accepted": (Finishing.finish, 'if state == "running"', "", "crash thaw"),
    "unmarked repeat": (
        Outbox.recover,
        "uncertain = 1",
        "uncertain = 0",
        "crash all_comes_right",
    ),
    "the budget was passed": (
        Settings.daily_limit_reached,
        "tokens >= self.daily_tokens",
        "False",
        "ordinary_life",
    ),
    "executed without approval": (Decisions.expire, '= "expired"', '= "approved"', "ordinary_life"),
    "done without its check": (
        actions._perform,
        "if finished.status:",
        "if False:",
        "ordinary_life",
    ),
    "overdue work was not reported": (
        problems._Search.waiting,
        ", *self.overdue()",
        "",
        "hang an_hour_passes",
    ),
    "damage was not reported": (
        Damage.sweep,
        "job.id not in known",
        "False",
        "damage_job an_hour_passes",
    ),
    "a failing channel was not reported": (
        problems._Search.all,
        "*self.channels(),",
        "",
        "change_phone an_hour_passes",
    ),
    "a message was held up by another": (
        Courier._candidates,
        "if suspect",
        "if False",
        "change_phone an_hour_passes",
    ),
    "a wrong clock lost a slot": (
        Rewinding._rewind_job,
        "and not makes_up",
        "and False",
        "wrong_clock",
    ),
    "a send that nobody would rescue": (
        Outbox.start,
        "WHERE id = ?)",
        "WHERE id = ? OR TRUE)",
        "crash thaw",
    ),
}


@pytest.mark.parametrize("complaint", BREAKS)
def test_guarantee_broken_on_purpose_is_caught(simulate, monkeypatch, complaint):
    function, sound, broken, rules = BREAKS[complaint]
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(sound) == 1
    scope = dict(function.__globals__)
    exec(source.replace(sound, broken), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    # These two need one rare step and then another, which short histories seldom have.
    steps = 10 if complaint in ("unmarked repeat", "a message was held up by another") else 4
    with pytest.raises(AssertionError, match=complaint):
        simulate(200, phases=[Phase.generate], machine=limited_to(rules), steps=steps)
