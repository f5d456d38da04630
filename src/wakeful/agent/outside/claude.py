"""Claude Code."""

import json
from collections.abc import Sequence

from wakeful.agent.outside import preset
from wakeful.agent.outside.preset import SERVER, Event, Launch, Preset, Report, Terms

_COUNTS = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


def _launch(terms: Terms) -> Launch:
    headers = {"Authorization": f"Bearer ${{{preset.SECRET_VARIABLE}}}"}
    server = {"type": "http", "url": terms.url, "headers": headers}
    own_tools = ["WebSearch"] if terms.net else []
    arguments = [
        *("--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
        *("--tools", ",".join(own_tools), "--disable-slash-commands"),
        *("--permission-mode", "dontAsk"),
        *("--allowedTools", ",".join([f"mcp__{SERVER}", *own_tools])),
        *("--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": {SERVER: server}})),
        # The user's own settings may hold their login.
        *("--setting-sources", "user", "--settings", '{"disableAllHooks": true}'),
        *("--system-prompt", preset.ORDERS, "--max-budget-usd", f"{terms.max_usd:f}"),
        *([f"--model={terms.model}"] if terms.model else []),
    ]
    env = {
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or "@/any/file" in a prompt would read it.
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_TOOL_TIMEOUT": str(preset.TOOL_WAIT_SECONDS * 1000),
        "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": str(preset.TOOL_WAIT_SECONDS * 1000),
    }
    return Launch(arguments, env)


def _read(events: Sequence[Event]) -> Report | None:
    if not (result := preset.last(events, "result")):
        return None
    used = result.get("modelUsage", {}).values()
    tokens = sum(model.get(count, 0) for model in used for count in _COUNTS)
    text, usd = result.get("result") or "", result.get("total_cost_usd")
    if result.get("is_error"):
        error = text or " ".join(result.get("errors", ())) or result.get("subtype", "an error")
        return Report("", error, tokens, usd)
    return Report(text, None, tokens, usd)


PRESET = Preset(
    _launch,
    _read,
    login=r"ANTHROPIC_.*|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH_TOKEN|DISABLE_NONESSENTIAL_TRAFFIC)"
    r"|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER)",
)
