import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted_model import call
from wakeful.errors import Refused

MAIL = [sys.executable, str(Path(__file__).with_name("mail_server.py"))]


@pytest.fixture(autouse=True)
def mail(home):
    home.configure({"mail": {"command": MAIL, "env": {"MAIL_LOGIN": "open-sesame"}}}, table="mcp")


def test_granted_job_uses_a_server_that_ends_with_the_run(fire, model, alive):
    run = fire(
        call("mail__search", query="发票", copies=5000),
        call("mail__search"),
        call("mail__processes"),
        "One invoice.",
        allow=["mcp:mail"],
    )
    assert (run.state, run.result) == ("done", "One invoice.")
    found, refused, processes = (request.last for request in model.requests[1:])
    assert found.startswith('<data from="the MCP server mail">\nRe: 发票, read with [secret]\n')
    assert found.endswith("</data>") and len(found) < 17_000
    assert refused.startswith("Error: <data") and "query" in refused
    assert [alive(pid) for pid in re.findall(r"\d+", processes)] == [False, False]


@pytest.mark.parametrize("options", [{"allow": ["host"]}, {"allow": ["mcp:mail"], "review": True}])
def test_no_server_without_its_grant_or_while_planning(fire, model, options):
    fire("ok", **options)
    assert not [name for name in model.requests[0].tools if "mail" in name or name == "mcp"]


def test_grant_of_one_tool_offers_no_other_and_the_owner_hears_what_was_lacking(fire, model, wake):
    run = fire(
        call("mail__search", query="tax"), call("mail__crash"), "ok", allow="mcp:mail:search"
    )
    assert [name for name in model.requests[0].tools if "mail" in name] == ["mail__search"]
    assert (run.state, "Re: tax" in model.requests[1].last) == ("done", True)
    assert any("--allow mcp:mail:crash" in message.text for message in wake.inbox())


def test_grant_of_a_tool_that_the_server_lacks_fails_the_run(fire):
    run = fire("ok", allow="mcp:mail:serch")
    assert run.error == 'The MCP server mail has no tool "serch". Did you mean "search"?'


def test_unknown_server_is_refused_when_the_job_is_made(wake):
    with pytest.raises(Refused, match=r'no MCP server "mial"\. Did you mean "mail"'):
        wake.add("every 2h", ask="Check my mail", allow=["mcp:mial"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["no-such-server"], "no-such-server"), (["sh", "-c", "echo Bad login >&2"], "Bad login")],
)
def test_server_that_does_not_start_fails_even_a_quiet_job(fire, model, home, command, cause):
    home.configure({"mail": {"command": command}}, table="mcp")
    run = fire("All is well.", allow=["mcp:mail"], quiet=True)
    assert (run.state, model.requests) == ("failed", [])
    assert run.error.startswith("The MCP server mail did not start") and cause in run.error


def test_server_that_dies_fails_the_run(fire):
    run = fire(call("mail__crash"), "All is well.", allow=["mcp:mail"], quiet=True)
    assert run.state == "failed" and "mail failed in crash" in run.error


def test_server_at_a_url_gets_its_headers_and_they_are_masked(fire, model, home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        headers = {"Authorization": "Bearer open-sesame"}
        home.configure({"mail": {"url": url, "headers": headers}}, table="mcp")
        with subprocess.Popen([*MAIL, str(fd)], pass_fds=[fd]) as server:
            try:
                assert fire(call("mail__whoami"), "ok", allow=["mcp:mail"]).state == "done"
            finally:
                server.kill()
    assert "\n[secret]\n" in model.requests[1].last


def test_persons_turn_asks_before_each_call(chat, model):
    chat.choices = ["no", "once"]
    search = call("mcp", server="mail", tool="search", arguments={"query": "tax"})
    chat.say("Any mail?", call("mcp", server="mail"), search, search, "One.")
    listed, refused, found = (request.last for request in model.requests[1:])
    assert "search: Search the mail." in listed
    assert "did not allow `mcp:mail:search`" in refused and "Re: tax" in found
    question = "May the agent use the tool search of the MCP server mail (mcp)?"
    assert chat.asked == [(question, 'search {"query": "tax"}')] * 2


@pytest.mark.parametrize("server", [{}, {"url": "mail"}, {"url": "http://x", "command": ["y"]}])
def test_server_needs_a_command_or_a_url(home, server):
    with pytest.raises(Refused, match="either a command"):
        home.configure({"other": server}, table="mcp")
