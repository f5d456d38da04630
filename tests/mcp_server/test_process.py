"""How `wakeful mcp` behaves as a process, and towards a client that is not the Python SDK's."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from wakeful.cli import main

SERVER = [sys.executable, "-m", "wakeful", "mcp"]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


@pytest.mark.parametrize("ending", ["input closes", "output closes", "SIGTERM"])
def test_it_leaves_tidily_and_says_that_nothing_will_fire_the_jobs(open_wakeful, ending):
    wake = open_wakeful(clock=None)
    wake.add("every 1h", say="Stretch")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(SERVER, text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=HELLO)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "wakeful"
        assert [node.role for node in wake.store.nodes.alive().values()] == ["mcp"]
        if ending == "input closes":
            server.stdin.close()
        elif ending == "output closes":
            server.stdout.close()
            send(id=2, method="ping")
        else:
            server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0
        assert server.stdout.closed or server.stdout.read() == ""
        assert server.stderr.read().startswith("Jobs are still active, and nothing is left")
    assert wake.store.nodes.all() == {}


def test_missing_workdir_is_refused(capsys, workdir):
    assert main(["mcp", "--workdir", "nowhere"]) == 2
    assert capsys.readouterr() == ("", "The workdir nowhere is not a folder that exists.\n")


@pytest.mark.skipif(not shutil.which("mcp-inspector"), reason="needs the MCP Inspector on PATH")
def test_inspector_lists_the_tools_and_schedules_a_job(open_wakeful, tmp_path):
    environ = {name: os.environ[name] for name in ("WAKEFUL_HOME", "TZ")}
    server = {"command": SERVER[0], "args": SERVER[1:], "env": environ}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"wakeful": server}}))

    def inspect(*options):
        command = ["mcp-inspector", "--cli", "--config", config, "--server", "wakeful", *options]
        return json.loads(subprocess.check_output(command, env=os.environ | {"HOME": tmp_path}))

    tools = inspect("--method", "tools/list")["tools"]
    assert [tool["name"] for tool in tools if tool["annotations"]["destructiveHint"]] == [
        *("manage_job", "resolve_job", "forget", "edit_heartbeat")
    ]
    arguments = ["--tool-arg", "when=每天18点", "say=下班", "name=home"]
    made = inspect("--method", "tools/call", "--tool-name", "schedule", *arguments)
    assert made["structuredContent"]["job"]["next"].endswith("T18:00:00+08:00")
    assert open_wakeful().job("home").spec.say == "下班"
