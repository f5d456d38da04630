import os
from contextlib import ExitStack
from datetime import datetime

import pytest

from wakeful import Wakeful
from wakeful.testing import VirtualClock

START = datetime.fromisoformat("2027-03-10T08:00:00+08:00")
"""A Wednesday."""


@pytest.fixture(autouse=True)
def surroundings(request, tmp_path_factory, monkeypatch):
    """No test sees the developer's own home, keys, proxies or desktop."""
    for name in list(os.environ):
        keyed = name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")) or "proxy" in name.lower()
        desktop = name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
        if name.startswith("WAKEFUL_") or keyed or desktop:
            monkeypatch.delenv(name)
    monkeypatch.setenv("WAKEFUL_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("TZ", "Asia/Shanghai")


@pytest.fixture
def home():
    from wakeful.settings import Home

    return Home()


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def clock():
    return VirtualClock(START)


@pytest.fixture
def open_wakeful(clock, workdir):
    """Makes handles on the test's one store, on the virtual clock. `with` one to serve."""
    with ExitStack() as opened:

        def open_one(**options):
            wake = Wakeful(**{"clock": clock, **options})
            opened.callback(wake.close)
            return wake

        yield open_one


@pytest.fixture
def heard():
    """The turns that the `wake` fixture's agent was given."""
    return []


@pytest.fixture
def wake(open_wakeful, heard):
    """A serving node whose agent answers "ok"."""

    async def agent(turn):
        heard.append(turn)
        return "ok"

    with open_wakeful(agent=agent) as serving:
        yield serving
