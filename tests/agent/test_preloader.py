from queue import SimpleQueue

import pytest

from tests.bots.telegram_server import TOKEN, TelegramServer
from wakeful.agent import preloader, warm_up


@pytest.fixture
def loads(monkeypatch):
    """The prompts that the client was loaded for. Other tests have imported it already."""
    seen = SimpleQueue()

    def note(settings, specs):
        warm_up(settings, specs)
        seen.put([spec and spec.ask for spec in specs])

    monkeypatch.setattr(preloader, "warm_up", note)
    return seen


def test_client_is_loaded_once_a_minute_before_the_first_prompt(loads, wake, clock, model):
    wake.add("every 10 minutes", say="Stretch")
    wake.pause(wake.add("in 5 minutes", ask="Paused"))
    wake.add("every 1 hour", ask="Report")
    clock.advance(minutes=58)
    assert loads.empty()

    clock.advance(minutes=1)
    assert loads.get(timeout=30) == ["Report"] and not model.requests

    model.script = ["One", "Two"]
    clock.advance(minutes=61)
    assert loads.empty() and len(model.requests) == 2


def test_client_is_loaded_at_once_for_a_job_that_waits_for_an_event(loads, wake, clock):
    wake.add("on webhook", ask="Triage")
    clock.advance(seconds=1)
    assert loads.get(timeout=30) == ["Triage"]


def test_client_is_loaded_when_a_chat_app_is_connected(loads, wake, clock):
    with TelegramServer() as phone:
        wake.connect("telegram", token=TOKEN, api=phone.url)
        clock.advance(seconds=1)
        assert loads.get(timeout=30) == [None]
        wake.close()
