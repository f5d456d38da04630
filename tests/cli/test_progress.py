import sys
import threading

import pytest

from wakeful import Wakeful
from wakeful.cli import progress


@pytest.fixture
def slow_export(monkeypatch):
    """An export that lasts until something is written to standard error, if anything is."""
    export, written = Wakeful.export, threading.Event()

    def slowly(self, folder):
        write = sys.stderr.write
        monkeypatch.setattr(sys.stderr, "write", lambda text: (write(text), written.set())[0])
        written.wait(30 if sys.stderr.isatty() else 0.1)
        return export(self, folder)

    monkeypatch.setattr(progress, "PATIENCE", 0.001)
    monkeypatch.setattr(Wakeful, "export", slowly)


def test_slow_command_shows_progress_on_a_terminal_and_then_wipes_it(cli, slow_export, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    answer = cli("export", "--json")
    *_, shown, wiped, rest = answer.err.split("\r")
    assert shown.startswith("Exporting: ")
    assert (wiped, rest) == (" " * len(shown), "")
    assert answer.json["jobs"] == []


def test_slow_command_leaves_a_log_alone(cli, slow_export):
    assert cli("export").err == ""
