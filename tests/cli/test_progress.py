import sys
import threading

import pytest

from wakeful import Wakeful
from wakeful.cli import progress


@pytest.fixture
def slow_down(monkeypatch):
    """Makes an operation last until something is written to standard error, if anything is."""

    def slow(name):
        operation, written = getattr(Wakeful, name), threading.Event()

        def slowly(*arguments, **options):
            write = sys.stderr.write
            monkeypatch.setattr(sys.stderr, "write", lambda text: (write(text), written.set())[0])
            written.wait(30 if sys.stderr.isatty() else 0.1)
            return operation(*arguments, **options)

        monkeypatch.setattr(Wakeful, name, slowly)

    monkeypatch.setattr(progress, "PATIENCE", 0.001)
    return slow


def test_slow_command_shows_progress_on_a_terminal_and_then_wipes_it(cli, slow_down, monkeypatch):
    slow_down("export")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    answer = cli("export", "--json")
    *_, shown, wiped, rest = answer.err.split("\r")
    assert shown.startswith("Exporting: ")
    assert (wiped, rest) == (" " * len(shown), "")
    assert answer.json["jobs"] == []


@pytest.mark.parametrize(
    ("command", "operation", "doing"),
    [("approve", "review", "Trying the edited checks: "), ("wait", "wait", "Waiting: ")],
)
def test_commands_that_wait_say_so(cli, slow_down, monkeypatch, command, operation, doing):
    cli("add", "tomorrow", "--say", "hi")
    slow_down(operation)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert doing in cli(command, "hi").err


def test_slow_command_leaves_a_log_alone(cli, slow_down):
    slow_down("export")
    assert cli("export").err == ""
