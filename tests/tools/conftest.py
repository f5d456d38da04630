import pytest

from tests.tools.callers import Person, Tools
from wakeful import shell


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def tools(wake, workdir, person):
    return Tools(wake, workdir, person)


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(shell, "sandbox_fault", lambda: "The sandbox needs Linux.")
