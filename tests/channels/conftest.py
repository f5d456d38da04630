import socket
from types import SimpleNamespace

import pytest

from tests.channel_servers import HOST, Webhook
from wakeful import channels
from wakeful.channels import pace


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *args, **options):
        assert host == HOST, f"a test tried to reach {host}"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(channels, "_opened", {})


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The time that pacing sees. Sleeping moves it on at once."""
    clock = SimpleNamespace(now=1000.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pace, "time", clock)
    return clock


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def service(hook, monkeypatch):
    hook.stand_in_for_every_host(monkeypatch)
    return hook
