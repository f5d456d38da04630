"""The seeded simulation. SIMULATION=long runs far more of it, and SEED picks other histories."""

import inspect
import os
import textwrap
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.simulation.machine import Simulation
from wakeful.core import slots, verdict
from wakeful.engine import actions
from wakeful.settings import Settings
from wakeful.store.finishing import Finishing
from wakeful.store.outbox import Outbox
from wakeful.store.reviews import Reviews

LONG = os.environ.get("SIMULATION") == "long"


@pytest.fixture
def simulate(request, database, store_location, workdir):
    numbers = count()

    def fresh():
        if database == "sqlite":
            return Simulation(f"{store_location}{next(numbers)}")
        request.getfixturevalue("postgres").clear()
        return Simulation(store_location)

    def run(histories, phases=(Phase.generate, Phase.shrink)):
        limits = settings(
            max_examples=histories,
            stateful_step_count=60 if LONG else 25,
            phases=phases,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(int(os.environ.get("SEED", 1)))(fresh), settings=limits)

    return run


@pytest.mark.timeout(0 if LONG else 120)
@pytest.mark.database("sqlite", "postgres")
def test_five_promises_hold_whatever_happens(simulate, database):
    simulate({"sqlite": 30, "postgres": 6}[database] * (15 if LONG else 1))


BREAKS = {
    "a slot is not on record": (slots._catch_up, "if before:", "if False:"),
    "work was doubled": (verdict._safe_to_repeat, 'run.phase == "plan"', "True"),
    "a late write was accepted": (Finishing.finish, 'if state == "running"', ""),
    "unmarked repeat": (Outbox.recover, "uncertain = 1", "uncertain = 0"),
    "the budget was passed": (Settings.daily_limit_reached, "tokens >= self.daily_tokens", "False"),
    "executed without approval": (Reviews.expire, '= "expired"', '= "approved"'),
    "done without its check": (actions.perform, "if finished.status:", "if False:"),
}


@pytest.mark.parametrize("complaint", BREAKS)
def test_guarantee_broken_on_purpose_is_caught(simulate, monkeypatch, complaint):
    function, sound, broken = BREAKS[complaint]
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(sound) == 1
    scope = dict(function.__globals__)
    exec(source.replace(sound, broken), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(AssertionError, match=complaint):
        simulate(200, phases=[Phase.generate])
