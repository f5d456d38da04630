import gc
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from datetime import datetime
from itertools import count

import pytest

from tests.channel_servers import Webhook
from tests.postgres_server import PostgresServer, find_programs
from tests.scripted_model import ScriptedModel
from wakeful import Wakeful, language
from wakeful.engine.background import Background
from wakeful.shell import choice, sandbox_fault
from wakeful.store.sqlite import SQLite
from wakeful.store.store import Store
from wakeful.testing import VirtualClock

START = datetime.fromisoformat("2027-03-10T08:00:00+08:00")
"""A Wednesday."""

# Or each of the hundreds of child processes would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Imports leave half a million objects, and the collector would search them again and again.
gc.set_threshold(50_000)

# `nohup` and `&` ignore these, and a child would inherit that. It does not inherit a handler.
for name in ("SIGHUP", "SIGINT"):
    if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler if name == "SIGINT" else lambda *_: None)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Yields paths for new homes. `mktemp` would list all the earlier ones each time."""
    parent = tmp_path_factory.mktemp("home", numbered=False)
    return (parent / str(number) for number in count())


@pytest.fixture(autouse=True)
def surroundings(homes, monkeypatch):
    """No test sees the developer's own home, keys, proxies or desktop."""
    for name in list(os.environ):
        keyed = name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")) or "proxy" in name.lower()
        desktop = name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
        if name.startswith("WAKEFUL_") or keyed or desktop:
            monkeypatch.delenv(name)
    folder = next(homes)
    folder.mkdir(mode=0o700)
    monkeypatch.setenv("WAKEFUL_HOME", str(folder))
    monkeypatch.setenv("TZ", "Asia/Shanghai")
    for name in ("LC_ALL", "LC_MESSAGES", "LANGUAGE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "C.UTF-8")
    language.set_default(None)


@pytest.fixture
def home():
    from wakeful.config.settings import Home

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


def pytest_generate_tests(metafunc):
    """The store and the engine are tested on each database, unless a test names one."""
    if "store_location" not in metafunc.fixturenames:
        return
    test = metafunc.definition
    if chosen := test.get_closest_marker("database"):
        metafunc.parametrize("database", chosen.args)
    elif test.path.parent.name in ("store", "engine", "operations"):
        metafunc.parametrize("database", ["sqlite", "postgres"])


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("needs PostgreSQL")
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def empty_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "wakeful.db"
    Store(str(path)).db.close()
    return path


def _connect_without_syncing(db, connect=SQLite._connect):
    connection = connect(db)
    connection.execute("PRAGMA synchronous = OFF")
    return connection


@pytest.fixture
def store_location(request, database, home, empty_sqlite, monkeypatch):
    """Where the test's one store is. It is the default, so that any handle or command finds it.

    An empty store is there already, because the migrations would be most of a short test. It does
    not wait for the disk, which only matters if the machine itself dies.
    """
    absent = request.node.get_closest_marker("no_store")
    if database == "sqlite":
        path = home.path / "wakeful.db"
        if not absent:
            monkeypatch.setattr(SQLite, "_connect", _connect_without_syncing)
            if not path.exists():
                shutil.copy(empty_sqlite, path)
        return str(path)
    server = request.getfixturevalue("postgres")
    if absent:
        server.clear()
    else:
        server.empty()
    monkeypatch.setenv("WAKEFUL_STORE", server.url)
    return server.url


@pytest.fixture
def open_wakeful(clock, workdir, store_location):
    """Makes handles on the store. `with` one to serve; `clock=None` gives it the real clock."""
    with ExitStack() as opened:

        def open_one(**options):
            wake = Wakeful(**{"clock": clock, **options})
            opened.callback(wake.close)
            return wake

        yield open_one


@pytest.fixture
def no_namespaces():
    """The start of a command that runs the rest where bubblewrap cannot start, as in Docker."""
    if sys.platform != "linux" or choice.passed_over():
        pytest.skip("needs bubblewrap")
    return ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]


@pytest.fixture
def sandbox(request, monkeypatch):
    if named := request.node.get_closest_marker("backend"):
        only = [backend for backend in choice.BACKENDS if backend.name in named.args]
        monkeypatch.setattr(choice, "BACKENDS", only)
    if fault := sandbox_fault():
        pytest.skip(fault)


@pytest.fixture
def hook(home):
    """The default channel, "phone"."""
    with Webhook() as server:
        home.configure({"phone": server.address}, table="channels")
        home.configure({"to": ["phone"]})
        yield server


@pytest.fixture
def model(home):
    with ScriptedModel() as scripted:
        scripted.configure(home)
        yield scripted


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


@pytest.fixture
def start_node(open_wakeful):
    """Starts a node in a role. `.node` is the node, `.call` runs a coroutine beside it."""
    with ExitStack() as started:

        def start(role, **options):
            background = Background(open_wakeful(**options).running(role))
            started.callback(background.stop)
            return background

        yield start


@pytest.fixture
def start_program(store_location, workdir):
    """Runs Python in a child process, with `Wakeful` imported and `STORE` set."""
    with ExitStack() as started:

        def start(source):
            head = f"import asyncio, os, time\nfrom wakeful import *\nSTORE = {store_location!r}\n"
            command = [sys.executable, "-u", "-c", head + textwrap.dedent(source)]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            # A child is there to be killed, and PostgreSQL waits out its lease.
            env = os.environ | {"WAKEFUL_LEASE_SECONDS": "2"}
            child = started.enter_context(subprocess.Popen(command, text=True, env=env, **pipes))
            started.callback(child.kill)
            return child

        yield start


@pytest.fixture
def eventually():
    """Waits for what another process does in real time, and returns it."""

    def wait(look):
        start = time.monotonic()
        while not (found := look()):
            waited = time.monotonic() - start
            assert waited < 30, "It did not happen."
            time.sleep(min(0.005 + waited / 20, 0.05))
        return found

    return wait
