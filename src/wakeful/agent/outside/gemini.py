"""Gemini CLI."""

import json
import re
from collections.abc import Mapping, Sequence

from wakeful.agent.outside import preset
from wakeful.agent.outside.preset import SERVER, Event, Launch, Preset, Report, Terms
from wakeful.config.documents import write_privately
from wakeful.core.secret_shapes import mask_error
from wakeful.language import _

_SETTINGS = {
    "mcpServers": {
        SERVER: {
            "httpUrl": f"${preset.URL_VARIABLE}",
            "headers": {"Authorization": f"Bearer ${preset.SECRET_VARIABLE}"},
            "timeout": preset.TOOL_WAIT_SECONDS * 1000,
        }
    },
    "tools": {"sandbox": False, "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
}
"""The same for every run, because runs share the folder."""

_RULE = '[[rule]]\n{}\ndecision = "{}"\npriority = {}\n'


def _launch(terms: Terms) -> Launch:
    rules = [
        _RULE.format('toolName = "*"', "deny", 998),
        _RULE.format(f'mcpName = "{SERVER}"\ntoolName = "*"', "allow", 999),
        _RULE.format('toolName = "google_web_search"', "allow", 999) if terms.net else "",
    ]
    own = terms.folder / ".gemini"
    own.mkdir(exist_ok=True)
    policy, orders = own / ("net.toml" if terms.net else "offline.toml"), own / "system.md"
    write_privately(policy, "\n".join(rules))
    write_privately(orders, rf'{preset.ORDERS} In the message, read "\@" as "@".')
    write_privately(own / "settings.json", json.dumps(_SETTINGS))
    arguments = [
        *("--output-format", "stream-json", "--approval-mode", "default"),
        # Relative, because the program would split a path at its commas.
        *("--policy", str(policy.relative_to(terms.folder))),
        *("--allowed-mcp-server-names", SERVER, "--extensions", "none"),
        *([f"--model={terms.model}"] if terms.model else []),
    ]
    env = {"GEMINI_SYSTEM_MD": str(orders), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return Launch(arguments, env | {"NO_BROWSER": "true"})


def _read(events: Sequence[Event]) -> Report | None:
    if not (result := preset.last(events, "result")):
        return None
    tokens = result.get("stats", {}).get("total_tokens")
    if result.get("status") != "success":
        fault = result.get("error") or preset.last(events, "error") or {}
        return Report(error=mask_error(fault.get("message", _("an error"))), tokens=tokens)
    answer = ""
    for event in events:
        if event.get("type") == "tool_use":
            answer = ""
        elif event.get("role") == "assistant":
            answer += event["content"]
    return Report(answer, None, tokens)


def _login_advice(given: Mapping[str, str]) -> str:
    if "GEMINI_API_KEY" in given:  # The way of signing in that it has saved comes first.
        return _(
            "If it still signs in with a personal Google account, which Google no longer accepts, "
            "start `gemini`, type /auth and choose the API key."
        )
    return _(
        "Google no longer accepts personal accounts there. It needs GEMINI_API_KEY, Vertex AI or "
        "an organisation's licence: start `gemini`, type /auth and choose one."
    )


PRESET = Preset(
    _launch,
    _read,
    _login_advice,
    # It would attach the file that follows an "@".
    quote=lambda prompt: re.sub(r"(?<!\\)@", r"\\@", prompt),
    taken=("read_file", "write_file"),
)
