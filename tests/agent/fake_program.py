"""Stands in for claude, codex or gemini, as named by its first argument.

It finds the run's MCP server as that program would, follows ~/script.json, prints that program's
events, and leaves what it saw in ~/seen.json.
"""

import json
import os
import sys
import time
import tomllib
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

name, *arguments = sys.argv[1:]
script = json.loads((Path.home() / "script.json").read_text())


def server():
    if name == "codex":
        lines = [each.partition("=")[2] for each in arguments if each.startswith("--config=")]
        found = tomllib.loads("\n".join(lines))["mcp_servers"]["wakeful"]
        return found["url"], f"Bearer {os.environ[found['bearer_token_env_var']]}"
    if name == "claude":
        text = arguments[arguments.index("--mcp-config") + 1]
    else:
        text = Path(".gemini/settings.json").read_text()
    found = json.loads(os.path.expandvars(text))["mcpServers"]["wakeful"]
    return found.get("url") or found["httpUrl"], found["headers"]["Authorization"]


def ask(method, secret=None, **params):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {
        "Authorization": secret or authorization,
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    try:
        with urlopen(Request(url, body, headers)) as reply:
            text = reply.read().decode()
    except HTTPError as error:
        return error.code
    return json.loads(text.partition("data: ")[2] or text)["result"]


def events(answer, error):
    if name == "claude":
        used = {"inputTokens": 900, "cacheReadInputTokens": 300, "outputTokens": 34}
        result = {"type": "result", "is_error": bool(error), "result": error or answer}
        return [result | {"total_cost_usd": 0.25, "modelUsage": {"model": used}}]
    if name == "codex":
        if error:
            return [{"type": "turn.failed", "error": {"message": error}}]
        used = {"input_tokens": 1200, "cached_input_tokens": 300, "output_tokens": 34}
        items = [{"type": "agent_message", "text": text} for text in ("Let me look.", answer)]
        said = [{"type": "item.completed", "item": item} for item in items]
        return [*said, {"type": "turn.completed", "usage": used}]
    end = {"status": "error", "error": {"message": error}} if error else {"status": "success"}
    texts = ("Let me look.", answer[:2], answer[2:])
    first, *rest = [{"type": "message", "role": "assistant", "content": text} for text in texts]
    result = {"type": "result", **end, "stats": {"total_tokens": 1234}}
    return [first, {"type": "tool_use"}, *rest, result]


def refuse_a_login_that_has_ended():
    """https://github.com/google-gemini/gemini-cli/issues/28229"""
    if name == "gemini" and script.get("personal_login"):
        sys.exit("This client is no longer supported for Gemini Code Assist for individuals.")


def payer():
    """With --print, Claude Code takes a key before any subscription.

    https://github.com/anthropics/claude-code/issues/12861
    """
    if os.environ.get("ANTHROPIC_API_KEY"):
        return "key"
    if name == "claude" and script.get("signed_out"):
        print(json.dumps({"type": "result", "is_error": True, "result": "Not logged in"}))
        sys.exit(1)
    return "subscription"


refuse_a_login_that_has_ended()
url, authorization = server()
seen = {"arguments": arguments, "env": dict(os.environ), "prompt": sys.stdin.read()}
seen |= {"cwd": str(Path.cwd()), "pid": os.getpid(), "url": url, "payer": payer()}
seen["with_wrong_secret"] = ask("tools/list", secret="Bearer wrong")
if not script.get("blind"):
    seen["tools"] = [tool["name"] for tool in ask("tools/list")["tools"]]
calls = (ask("tools/call", name=tool, arguments=given) for tool, given in script["calls"])
seen["results"] = [result["content"][0]["text"] for result in calls]
for event in script.get("streamed", ()):
    print(json.dumps(event), flush=True)
(Path.home() / "seen.part").write_text(json.dumps(seen))
(Path.home() / "seen.part").replace(Path.home() / "seen.json")
time.sleep(script.get("sleep", 0))
while not (Path.home() / script.get("until", "")).exists():
    time.sleep(0.02)
print("Warning: a line that is no event")
for event in events(script["answer"], script.get("error")):
    print(json.dumps(event))
sys.exit(bool(script.get("error")))
