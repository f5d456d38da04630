"""The rare options share one argument, so that the schemas stay small."""

import json

import pytest

from wakeful import shell
from wakeful.core.options import offered
from wakeful.errors import Refused


@pytest.fixture
def schemas(wake, workdir, monkeypatch):
    monkeypatch.setattr(shell, "sandbox_fault", lambda: None)
    return {each["function"]["name"]: each["function"] for each in wake.tools().openai}


# The sizes in the first release, with which small models were measured.
@pytest.mark.parametrize(("name", "size"), [("schedule", 3059), ("manage_job", 1157)])
def test_schema_is_no_larger_than_it_was(schemas, name, size):
    assert len(json.dumps(schemas[name], ensure_ascii=False).encode()) <= size
    assert len(schemas[name]["parameters"]["properties"]) <= 17


def test_schema_names_every_option_and_has_no_open_object(schemas):
    arguments = schemas["schedule"]["parameters"]["properties"]
    words = arguments["options"]["description"].replace(",", " ").replace(".", " ").split()
    assert {*offered("tool"), "isolated"} <= {*arguments, *words}
    assert arguments["options"]["items"] == {"type": "string"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"options": ["calendar=CN", "times=3", "nag = 10m", "isolated"]},
        {"options": {"calendar": "CN", "times": 3, "nag": "10m", "isolated": True, "tz": None}},
        {"options": '{"calendar": "CN", "times": "3", "nag": "10m", "isolated": "true"}'},
        {"calendar": "CN", "times": 3, "nag": "10m", "isolated": True, "options": "null"},
        {"calendar": "CN", "options": ["--times=3", "calendar=CN", {"nag": "10m"}], "isolated": 1},
    ],
)
def test_options_are_taken_in_each_form(tools, wake, arguments):
    tools.schedule("every day at 9am", say="Stretch", **arguments)
    spec = wake.job("stretch").spec
    assert (spec.calendar, spec.times, spec.nag, spec.conversation) == ("CN", 3, 600, None)


def test_edit_takes_options_and_a_value_keeps_its_signs(tools, wake, workdir):
    for name in ("a=1", "b"):
        (workdir / name).mkdir()
    tools.schedule("every 1h", say="Look")
    tools.manage_job("edit", "look", options=["watch=a=1", "watch=b", "match=x=y, z"])
    spec = wake.job("look").spec
    assert ([each.rpartition("/")[2] for each in spec.watch], spec.match) == (
        ["a=1", "b"],
        "x=y, z",
    )


def test_grant_among_the_options_still_needs_a_yes(tools, wake, person):
    person.answer = "no"
    tools.schedule("every 1h", ask="Look", options=["allow=host"])
    assert (len(person.asked), wake.job("look").spec.allow) == (1, ())


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"options": ["calender=CN"]}, r'(?s)Did you mean "calendar".*"missed=once\|all\|skip"'),
        ({"options": ["help"]}, r'(?s)^The list `options` takes:.*"pace=RANGE" \(let the agent'),
        ({"options": {"workdir": "/"}}, "workdir: Unexpected"),
        ({"sandbox": False}, "sandbox: Unexpected"),
        ({"options": ["nag"]}, "nag needs a value"),
        ({"options": ["times=often"]}, "times: Input should be a valid integer"),
        ({"tz": "UTC", "options": ["tz=Asia/Tokyo"]}, "tz is given twice"),
    ],
)
def test_bad_option_makes_no_job(tools, wake, arguments, error):
    with pytest.raises(Refused, match=error):
        tools.schedule("every 1h", say="Stretch", **arguments)
    assert wake.jobs() == []
