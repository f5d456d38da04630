import asyncio
import json
from inspect import signature

import pydantic_ai
import pytest

from tests.tools.callers import Person, Tools
from wakeful.errors import Refused
from wakeful.tools import Caller, scheduling_tools

DAILY = {"when": "every day at 18:00", "ask": "Write the report"}


def test_later_job_enters_the_callers_conversation_when_due(tools, wake, clock, heard, workdir):
    answer = tools.schedule(**DAILY)
    assert answer.data["job"]["next"] == "2027-03-10T18:00:00+08:00"
    assert tools.shown == [wake.receipt(wake.job("write-the-report"))]
    assert tools.shown[0] in answer
    assert not heard

    clock.advance(hours=10)
    assert [(t.message, t.conversation) for t in heard] == [
        ("[Scheduled] Write the report", "main")
    ]
    assert scheduling_tools(wake.site, Caller.of_turn(heard[0])) == []


@pytest.mark.parametrize("options", [{"when": "now"}, {"when": "in 1 minute", "isolated": "true"}])
def test_isolated_job_still_reports_to_its_origin(tools, wake, clock, heard, workdir, options):
    tools.schedule(ask="Look", **options)
    clock.advance(minutes=1)
    assert [turn.conversation for turn in heard] == [None]
    assert [(m.text, m.conversation) for m in wake.inbox()] == [("ok", f"main@{workdir}")]


def test_answer_and_screen_say_when_nothing_will_fire_it(open_wakeful, workdir):
    tools = Tools(open_wakeful(), workdir, conversation=None)
    answer = tools.schedule("in 5 minutes", say="喝水")
    assert "Nothing is running to start it" in answer
    assert "Nothing is running to start it" in tools.shown[0]


@pytest.mark.parametrize("filler", ["null", "None", "", " ", "false", "true", "[]", None, False])
def test_filler_in_optional_arguments_makes_one_correct_job(tools, wake, person, filler):
    unused = ("ask", "run", "name", "allow", "to", "only_if", "if_changed", "tz", "until", "times")
    unused += ("calendar", "hours", "missed", "check", "model", "options")
    flags = ("recurring", "durable", "quiet", "review", "isolated")
    sent = {"when": "every 2h", "say": "Stretch", **dict.fromkeys(unused, filler)}
    if str(filler).lower() not in ("true", "false"):
        sent |= dict.fromkeys(flags, filler)
    validator = pydantic_ai.Tool(tools.functions["schedule"]).function_schema.validator

    tools.schedule(**sent)
    shown = signature(tools.functions["schedule"]).parameters.keys() & sent
    tools.schedule(**validator.validate_json(json.dumps({key: sent[key] for key in shown})))
    tools.schedule("every 2h", say="Stretch")

    assert [(job.name, job.schedule.recurring) for job in wake.jobs()] == [("stretch", True)]
    assert not person.asked


@pytest.mark.parametrize("allow", ['["write", "net"]', "write, net", ["net", "null", "write"]])
def test_quoted_lists_numbers_and_flags_are_read(tools, wake, allow):
    tools.schedule(**DAILY, name=42, allow=allow, times="3", quiet="True", review="false")
    spec = wake.job("42").spec
    assert (spec.allow, spec.times, spec.quiet, spec.review) == (("net", "write"), 3, True, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"when": "30m", "say": "x"}, "once or repeatedly"),
        ({"when": "now"}, "exactly one of"),
        ({"say": "x"}, "when: Missing"),
        ({"when": "every 5s", "say": "x"}, "once a minute at most"),
        ({"when": "now", "say": "x", "to": "mailto://a@example.org"}, "not a channel"),
        ({"when": "now", "say": "x", "workdir": "/"}, "workdir: Unexpected"),
        ({"when": "now", "ask": "x", "max_usd": 100}, "max_usd: Unexpected"),
        ({"when": "now", "ask": "x", "allow": "root"}, "not a grant"),
        ({**DAILY, "times": "many", "allow": "net"}, "times: "),
    ],
)
def test_refusal_names_the_cause_and_shows_a_correct_call(tools, wake, person, options, cause):
    with pytest.raises(Refused, match=f"(?s){cause}.*A correct call: schedule"):
        tools.schedule(**options)
    assert (wake.jobs(all=True), person.asked) == ([], [])


def test_person_sees_exactly_what_they_allow(tools, wake, person):
    tools.schedule(**DAILY, allow=["write", "command:make"], review=False)
    assert wake.jobs()[0].spec.allow == ("command:make", "write")
    (shown,) = person.asked
    for fact in ("Prompt: Write the report", "18:00", "as you (host)", "Review is skipped"):
        assert fact in shown


@pytest.mark.parametrize("person", [Person("no"), Person(None), None])
def test_without_a_yes_a_job_has_no_grants_and_keeps_its_review(open_wakeful, workdir, person):
    wake = open_wakeful()
    wake.site.home.configure({"model": "m", "base_url": "http://127.0.0.1:9/v1", "api_key": "k"})
    tools = Tools(wake, workdir, person)
    answer = tools.schedule("now", ask="Tidy up", allow=["write"], review=False)
    tools.manage_job("edit", "tidy-up", review=False)
    tools.manage_job("edit", "tidy-up", allow=["write"])

    spec = wake.job("tidy-up").spec
    assert (spec.allow, spec.proposed, spec.review) == ((), ("write",), True)
    assert "wakeful edit tidy-up --allow write" in answer


@pytest.mark.parametrize("answer", ["yes", "no"])
@pytest.mark.parametrize("when", ["now", "in 5 minutes", "every day at 18:00"])
def test_repeated_call_makes_one_job_and_asks_once(tools, wake, clock, person, when, answer):
    person.answer = answer
    first = tools.schedule(when, ask="Fetch", allow=["net"])
    clock.advance(seconds=5)
    second = tools.schedule(when, ask="Fetch", allow=["net"])
    assert (first.data["changed"], second.data["changed"]) == (True, False)
    assert (len(wake.jobs(all=True)), len(person.asked)) == (1, 1)


def test_repeats_side_by_side_or_in_a_later_turn_ask_once(tools, wake, workdir, person):
    async def twice():
        calls = (tools.functions["schedule"](**DAILY, allow=["net"]) for _ in range(2))
        await asyncio.gather(*calls)

    asyncio.run(twice())
    Tools(wake, workdir, person).schedule(**DAILY, allow=["net"])
    assert (len(wake.jobs()), len(person.asked)) == (1, 1)


def test_same_words_for_another_time_ask_again(tools, wake, clock, person):
    tools.schedule("in 1 hour", ask="Fetch", allow=["net"])
    clock.advance(minutes=10)
    person.answer = "no"
    tools.schedule("in 1 hour", ask="Fetch", allow=["net"])
    assert [job.spec.allow for job in wake.jobs()] == [("net",), ()]


def test_cancelled_job_can_be_made_again_at_once(tools, wake):
    tools.schedule(**DAILY)
    tools.manage_job("cancel", "write-the-report")
    tools.schedule(**DAILY)
    assert [job.state for job in wake.jobs(all=True)] == ["active", "cancelled"]


def test_repeat_with_grants_gives_them_to_the_first_job(tools, wake, person):
    tools.schedule(**DAILY)
    tools.schedule(**DAILY, allow=["net"])
    assert ([job.spec.allow for job in wake.jobs()], len(person.asked)) == ([("net",)], 1)


def test_name_in_use_is_refused_before_anyone_is_asked(tools, person):
    tools.schedule(**DAILY, name="report")
    with pytest.raises(Refused, match='named "report"'):
        tools.schedule("every 2h", ask="Other", name="report", allow=["net"])
    assert not person.asked


def test_with_no_sandbox_the_person_is_asked_for_each_command(no_sandbox, wake, workdir, person):
    tools = Tools(wake, workdir, person)
    described = pydantic_ai.Tool(tools.functions["schedule"]).description
    assert 'allow=["command:date"' in described

    tools.schedule("now", run="echo hello", name="greet")
    assert "run `echo hello` outside the sandbox" in person.asked[0]
    assert tools.wait_job("greet").data["result"] == "hello"


def test_with_no_sandbox_and_no_yes_a_command_is_not_scheduled(no_sandbox, tools, wake, person):
    person.answer = "no"
    answers = [tools.schedule("every 1h", run="date") for _ in range(2)]
    assert all(answer.startswith("No job was made") for answer in answers)
    assert (wake.jobs(all=True), len(person.asked)) == ([], 1)
