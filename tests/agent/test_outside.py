import io
import json
import socket
import sys
import tomllib
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from wakeful.agent.outside import claude
from wakeful.agent.outside.preset import Report
from wakeful.cli.first_run import offer_model
from wakeful.core.runners import PRESETS
from wakeful.core.runs import Outcome
from wakeful.core.verdict import conclude
from wakeful.errors import Refused

FAKE = Path(__file__).with_name("fake_program.py")
each_preset = pytest.mark.parametrize("agent", PRESETS)


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, home):
    """A user's home, with the three programs on the PATH and a command in the config."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in PRESETS:
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{FAKE}" {name} "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    commands = {"echo": ["sh", "-c", "pwd; cat"], "mute": ["true"], "bad": ["ls", "nothing"]}
    home.configure({name: {"command": c} for name, c in commands.items()}, table="agents")
    return folder


@pytest.fixture
def script(user):
    def script(*calls, answer="All done.", **more):
        (user / "script.json").write_text(json.dumps({"calls": calls, "answer": answer, **more}))

    script()
    return script


@pytest.fixture
def seen(user):
    path = user / "seen.json"
    return lambda: path.exists() and json.loads(path.read_text())


@pytest.fixture
def listeners(monkeypatch):
    """The sockets that this process has listened on, by port."""
    made, create = {}, socket.create_server

    def record(*address, **options):
        listener = create(*address, **options)
        made[listener.getsockname()[1]] = listener
        return listener

    monkeypatch.setattr(socket, "create_server", record)
    return made


@each_preset
def test_answer_notices_and_usage_come_back(agent, fire, wake, script, seen, listeners):
    script(("notify", {"text": "磁盘满了"}), ("note", {"text": "told them"}))
    run = fire(agent=agent, quiet=True, name="disk")
    assert (run.state, run.result, run.tokens) == ("done", "All done.", 1234)
    assert run.usd == (0.25 if agent == "claude" else None)
    assert "磁盘满了" in [message.text for message in wake.store.inbox.of_run(run.id)]
    assert wake.job("disk").memory.notes == "told them"
    assert "[Scheduled] Look around" in seen()["prompt"]
    assert seen()["with_wrong_secret"] == 403
    # The socket is asked, because another program may have its port by now.
    assert listeners[urlsplit(seen()["url"]).port].fileno() == -1


@each_preset
def test_program_gets_its_login_and_no_other_secret(agent, fire, script, seen, monkeypatch, home):
    keys = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}
    for variable in (*keys.values(), "DEEPSEEK_API_KEY"):
        monkeypatch.setenv(variable, "a-made-up-key")
    logins = {"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"}
    for variable in logins:
        monkeypatch.setenv(variable, str(home.path / "login"))
    fire(agent=agent)
    assert logins & seen()["env"].keys() == {n for n in logins if n.startswith(agent.upper())}
    given = [name for name in seen()["env"] if name.endswith("_API_KEY")]
    assert given == ([] if agent == "claude" else [keys[agent]])
    assert seen()["env"]["WAKEFUL_RELAY_PASS"] not in " ".join(seen()["arguments"])
    assert Path(seen()["cwd"]) == home.path.resolve() / "agents" / agent


@pytest.mark.parametrize(
    ("named", "server", "payer"),
    [
        ([], "https://api.anthropic.com/", "subscription"),
        (["ANTHROPIC_API_KEY"], "", "key"),
        ([], "http://127.0.0.1:1", "key"),
    ],
)
def test_claude_bills_a_key_only_if_it_is_named_or_for_another_server(
    fire, script, seen, monkeypatch, home, named, server, payer
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-made-up-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server)
    home.configure({"env": named})
    fire(agent="claude")
    assert seen()["payer"] == payer


@pytest.mark.parametrize(
    ("agent", "advice"),
    [("claude", "add ANTHROPIC_API_KEY to `env`"), ("gemini", "It needs GEMINI_API_KEY")],
)
def test_program_that_cannot_sign_in_fails_with_the_fix(agent, advice, fire, script, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-made-up-key")
    script(signed_out=True, personal_login=True)
    assert advice in fire(agent=agent).error


@each_preset
@pytest.mark.parametrize("allow", [[], ["net"]])
def test_only_net_opens_one_of_the_programs_own_tools(agent, allow, fire, script, seen):
    fire(agent=agent, allow=allow)
    arguments = seen()["arguments"]
    after = dict(pairwise(arguments))
    assert ("fetch" in seen()["tools"]) == bool(allow)
    if agent == "claude":
        assert after["--tools"] == ("WebSearch" if allow else "")
        assert (after["--permission-mode"], after["--setting-sources"]) == ("dontAsk", "user")
    elif agent == "codex":
        assert after["--sandbox"] == "read-only" and "shell_tool=false" in "".join(arguments)
        assert f'--config=web_search="{"live" if allow else "disabled"}"' in arguments
    else:
        rules = tomllib.loads(Path(seen()["cwd"], after["--policy"]).read_text())["rule"]
        opened = [r.get("mcpName", r["toolName"]) for r in rules if r["decision"] == "allow"]
        assert opened == ["wakeful", *["google_web_search"] * len(allow)]


def test_grants_hold_and_a_lack_is_reported(fire, script, seen, workdir, sandbox):
    script(("bash", {"command": "touch made"}))
    assert fire(agent="codex").reason == "it lacked write"
    assert not (workdir / "made").exists()
    script(*[("workdir_write_file", {"path": p, "text": "x"}) for p in ("made", "AGENTS.md")])
    fire(agent="gemini", allow=["write"])
    assert [path.name for path in workdir.iterdir()] == ["made"]
    assert "protected" in seen()["results"][1]


def test_plan_is_made_without_the_grants(fire, script, seen):
    assert fire(agent="claude", allow=["write", "net"], review=True).state == "review"
    assert seen()["tools"] == ["bash", "read_file", "note", "give_up"]


@each_preset
def test_programs_failure_fails_the_run(agent, fire, script):
    script(error="Not logged in")
    assert fire(agent=agent).error == f"{PRESETS[agent]} failed: Not logged in"


@pytest.mark.parametrize(
    ("calls", "more", "error"),
    [
        ([], {"blind": True}, "did not load wakeful's tools"),
        ([("give_up", {"reason": "no logs"})], {}, "gave up: no logs"),
        ([("note", {"text": "again"})] * 3, {}, "limit of 2 calls"),
    ],
)
def test_quiet_job_that_could_not_work_is_not_well(fire, script, home, calls, more, error):
    home.configure({"max_requests": 2})
    script(*calls, **more)
    assert error in fire(agent="claude", quiet=True).error


def test_money_left_is_passed_on_until_the_day_is_spent(fire, script, seen, home):
    home.configure({"daily_usd": 0.4})
    limits = []
    for ask in ("first", "second"):
        fire(agent="claude", ask=ask, max_usd=0.3)
        limits.append(float(seen()["arguments"][-1]))
    assert limits == [0.3, 0.15]
    assert fire(agent="echo").reason == "over the day's budget (daily_usd = 0.4)"


@pytest.mark.parametrize("second", ["claude", "echo"])
def test_money_that_a_turn_only_holds_is_waited_for(
    wake, script, seen, user, clock, eventually, second
):
    script(until="go")
    first = wake.add("now", ask="First", agent="claude", review=False, max_usd=5)
    eventually(seen)
    job = wake.add("now", ask="Second", agent=second, review=False)
    eventually(lambda: clock._sleepers)
    assert (wake.runs(job)[0].state, wake.runs(job)[0].tokens) == ("running", 0)
    (user / "go").touch()
    assert wake.wait(first).state == "done"
    clock.advance(seconds=2)
    assert wake.wait(job).state == "done"
    assert float(seen()["arguments"][-1]) == (1 if second == "claude" else 5)


def streamed(kind, **fields):
    return {"type": "stream_event", "event": {"type": kind, **fields}}


def begun(model="claude-sonnet-4-6"):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 10_000, "output_tokens": 1}
    return streamed("message_start", message={"model": model, "usage": usage})


ASKED = {"type": "system", "subtype": "status", "status": "requesting"}
OTHER = {"type": "system", "event": "a word"}
ENDED = streamed("message_delta", usage={"output_tokens": 200})
SEARCH = streamed("content_block_start", content_block={"type": "tool_use", "name": "WebSearch"})
WHOLE, BROKEN_OFF = 0.003 + 0.003 + 0.003, 0.003 + 0.003 + 8192 * 15e-6


@pytest.mark.parametrize(
    ("events", "tokens", "usd"),
    [
        ([ASKED, begun(), ENDED, ASKED, begun(), ENDED], 22_400, 2 * WHOLE),
        ([ASKED, begun(), ENDED, ASKED, begun()], 30_392, WHOLE + BROKEN_OFF),
        ([ASKED, begun(), ENDED, ASKED], 30_392, WHOLE + BROKEN_OFF),
        ([begun("unlisted"), ENDED], 11_200, None),
        ([begun(), SEARCH, ENDED], 11_200, None),
    ],
)
def test_claudes_events_tell_what_an_unfinished_turn_used(events, tokens, usd):
    assert claude.PRESET.tally(events) == Report(tokens=tokens, usd=pytest.approx(usd))


@pytest.mark.parametrize(
    ("events", "usd"), [([OTHER, begun(), ENDED], WHOLE), ([begun("unlisted")], 1), ([ASKED], 1)]
)
def test_cancel_ends_the_program_and_its_booking_stands_unless_the_cost_is_known(
    wake, script, seen, eventually, alive, events, usd
):
    script(sleep=600, streamed=events)
    job = wake.add("now", ask="Wait", agent="claude", review=False)
    pid = eventually(seen)["pid"]
    wake.cancel(job)
    eventually(lambda: wake.runs(job)[0].ended)
    run = wake.runs(job)[0]
    assert (run.state, run.usd, alive(pid)) == ("cancelled", pytest.approx(usd), False)


def test_codex_keeps_the_users_provider_and_nothing_else(fire, script, seen, user):
    (user / ".codex").mkdir()
    (user / ".codex/config.toml").write_text(
        'model_provider = "own"\nnotify = ["a-hook"]\n[model_providers.own]\n'
        'base_url = "http://127.0.0.1:1"\nexperimental_bearer_token = "hush"\n'
    )
    fire(agent="codex")
    line = " ".join(seen()["arguments"])
    assert 'base_url="http://127.0.0.1:1"' in line and "hush" not in line and "a-hook" not in line
    assert "hush" in seen()["env"].values()


def test_first_run_offers_a_preset_that_then_chats_and_schedules(
    home, wake, chat, script, seen, monkeypatch, capsys
):
    home.configure(dict.fromkeys(("model", "base_url", "api_key")))
    monkeypatch.setattr("wakeful.agent.providers.at_hand", list)
    monkeypatch.setattr("sys.stdin", io.StringIO("2\n"))
    offer_model(home)
    assert "2  Codex, with its own login" in capsys.readouterr().out
    chat.start(wake.node.enrolment.keep()).result(30)
    script(("schedule", {"when": "every day at 18:00", "ask": "Report", "name": "report"}))
    assert chat.say("Report every evening").result == "All done."
    assert wake.job("report").spec.ask == "Report"
    script()
    chat.say("Thanks")
    assert "User: Report every evening\nAssistant: All done." in seen()["prompt"]


def test_command_takes_the_prompt_and_the_receipt_is_truthful(fire, wake, workdir):
    run = fire(agent="echo", name="plain")
    assert run.result.startswith(f"{workdir}\n[Scheduled] Look around") and run.tokens > 0
    receipt = wake.receipt(wake.job("plain"))
    assert "runs as you" in receipt and "may not" not in receipt
    assert "printed no answer" in fire(agent="mute").error
    assert "No such file" in fire(agent="bad").error


def test_command_gets_the_variables_that_its_job_is_allowed(fire, home, monkeypatch):
    monkeypatch.setenv("MY_AGENT_TOKEN", "a-made-up-key")
    command = ["sh", "-c", 'echo "${#MY_AGENT_TOKEN} characters"']
    home.configure({"mine": {"command": command}}, table="agents")
    assert fire(agent="mine", allow=["env:MY_AGENT_TOKEN"]).result == "13 characters"
    assert fire(agent="mine", ask="Without it").result == "0 characters"


def test_default_command_is_not_given_review_nor_older_jobs(wake, home, clock):
    older = wake.add("in 1 minute", ask="Read only")
    home.configure({"agent": "echo"})
    spec = wake.draft("now", ask="Go", author="person").spec
    assert (spec.agent, spec.review) == ("echo", False)
    clock.advance(minutes=1)
    assert "wakeful edit read-only --agent echo" in wake.runs(older)[0].error


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"agent": "cluade"}, 'Did you mean "claude"'),
        ({"agent": "claude", "max_tokens": 9000}, "--max-tokens"),
        ({"agent": "codex", "max_usd": 1}, "--max-usd"),
        ({"agent": "echo", "review": True}, "while it plans"),
        ({"agent": "echo", "quiet": True}, "notify"),
        ({"agent": "echo", "allow": ["write", "command:ls"]}, "held to command:ls, write"),
        ({"agent": "echo", "author": "model"}, "Only a person"),
    ],
)
def test_what_cannot_be_enforced_is_refused(wake, options, fault):
    with pytest.raises(Refused, match=fault):
        wake.draft("in 1 hour", ask="Go", **{"author": "person", **options})


@pytest.mark.parametrize(("agent", "state"), [("claude", "queued"), ("echo", "interrupted")])
def test_only_a_confined_agent_is_repeated_after_a_crash(wake, fire, script, clock, agent, state):
    run = fire(agent=agent, name="once")
    assert conclude(wake.job("once"), run, Outcome(state="interrupted"), clock.now()).state == state


def test_mission_is_planned_by_a_preset_and_refused_to_a_command(wake, script, seen, eventually):
    with pytest.raises(Refused, match="another for this job"):
        wake.mission("Add a parser", agent="echo")
    wake.mission("Add a parser", agent="claude")
    assert "submit_plan" in eventually(seen)["tools"]
    assert float(seen()["arguments"][-1]) == 1


def test_heartbeat_speaks_through_a_preset(wake, home, script, workdir, clock):
    home.configure({"agent": "gemini"})
    (workdir / "HEARTBEAT.md").write_text("- Is the disk full?")
    script(("notify", {"text": "The disk is full"}))
    job = wake.turn_on("heartbeat", "1h")
    clock.advance(hours=1)
    sent = wake.store.inbox.of_run(wake.runs(job)[0].id)
    assert [message.text for message in sent] == ["The disk is full"]


@pytest.mark.database("sqlite")
def test_outside_agents_empty_promise_is_corrected(fire, script):
    script(answer="I'll check again tomorrow.")
    assert "this job will not run again" in fire(agent="claude").result


def test_program_that_repeats_itself_is_ended_and_its_notice_goes_out_once(fire, wake, script):
    script(*[("notify", {"text": "Full"})] * 40)
    run = fire(agent="claude")
    assert "called notify 5 times" in run.error
    assert [m.text for m in wake.store.inbox.of_run(run.id) if m.kind == "notice"] == ["Full"]


@pytest.mark.parametrize("agent", ["claude", "talker"])
@pytest.mark.parametrize("stream", [1, 2])
def test_program_that_prints_for_ever_is_stopped_and_booked(agent, stream, fire, home, user):
    (user / "claude").write_text(f"#!/bin/sh\nexec yes >&{stream}\n")
    home.configure({"talker": {"command": [str(user / "claude")]}}, table="agents")
    home.configure({"max_tokens": 100_000})
    run = fire(agent=agent)
    assert "without finishing" in run.error
    assert 100_000 < run.tokens < 200_000
