"""The tools take the options that the table offers them, and leave out others on purpose."""

import pytest

from tests.tools.callers import Person, Tools, sandboxed
from wakeful.core.options import OPTIONS, offered
from wakeful.errors import Refused

LEFT_OUT = {
    "the caller decides where a job works": ("workdir", "conversation", "origin", "label"),
    "a person sets the limits": ("max_tokens", "max_usd", "timeout", "retries"),
    "a person decides what runs unconfined": ("agent", "sandbox", "accept_sharing"),
    "a model never holds a secret": ("signing_secret",),
    "too rare to pay for in each request": ("days_match", "overlap"),
    "only wakeful and programs set them": ("source", "routine", "routine_data"),
}


def test_options_that_are_left_out_on_purpose_stay_out():
    left_out = {name for names in LEFT_OUT.values() for name in names}
    assert left_out <= OPTIONS.keys() - offered("tool").keys()


def test_calendar_hours_missed_and_model_are_set_and_cleared(tools, wake, model):
    options = {"calendar": "CN", "hours": "09:00-17:00", "missed": "skip", "model": "ollama:small"}
    job = tools.schedule("every 1h", ask="Look", name="look", **options).data["job"]
    assert {key: job[key] for key in options} == options
    assert job["next"] == "2027-03-10T09:00:00+08:00"
    job = tools.manage_job("edit", "look", clear=list(options)).data["job"]
    assert [job[key] for key in options] == [None, None, "once", None]
    with pytest.raises(Refused, match="missed must be one of once, all, skip"):
        tools.manage_job("edit", "look", missed="never")


def test_naming_a_default_changes_nothing(tools):
    tools.schedule("every 1h", say="Stretch")
    assert tools.manage_job("edit", "stretch", missed="once").data["changed"] is False


@sandboxed
def test_check_that_a_model_wrote_is_sandboxed_and_shown(tools, wake, person, workdir):
    tools.schedule("every 1h", run="echo hi", check="touch checked", name="build", allow="net")
    assert "touch checked" in person.asked[0]
    assert wake.job("build").spec.model_wrote == ("run", "check")
    wake.run("build")
    assert wake.wait("build", timeout=30).state == "failed"
    assert not (workdir / "checked").exists()


@pytest.mark.parametrize("change", [{"check": "echo ok"}, {"clear": "check"}])
def test_persons_check_is_not_changed_without_a_yes(wake, workdir, change):
    wake.add("every 1h", say="Done", check="make test", name="build")
    answer = Tools(wake, workdir, Person("no")).manage_job("edit", "build", **change)
    assert (answer.data["changed"], wake.job("build").spec.check) == (False, "make test")
