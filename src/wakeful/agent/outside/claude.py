"""Claude Code."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from genai_prices import calc_price
from pydantic_ai.usage import RequestUsage

from wakeful.agent.outside import preset
from wakeful.agent.outside.preset import SERVER, Event, Launch, Preset, Report, Terms
from wakeful.core.secret_shapes import mask_error
from wakeful.language import _

_KEY = "ANTHROPIC_API_KEY"
_COUNTS = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_usage_of = partial(
    RequestUsage.extract, provider="anthropic", provider_url="", provider_fallback="anthropic"
)
UNSEEN_OUTPUT = 8192
"""Added to an answer that was broken off, whose thinking is billed but not streamed in full."""


def _launch(terms: Terms) -> Launch:
    headers = {"Authorization": f"Bearer ${{{preset.SECRET_VARIABLE}}}"}
    server = {"type": "http", "url": terms.url, "headers": headers}
    own_tools = ["WebSearch"] if terms.net else []
    arguments = [
        *("--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
        "--include-partial-messages",  # Only these count each answer's output.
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
    return Launch(arguments, env | _gateway_key())


def _read(events: Sequence[Event]) -> Report | None:
    if not (result := preset.last(events, "result")):
        return None
    used = result.get("modelUsage", {}).values()
    tokens = sum(model.get(count, 0) for model in used for count in _COUNTS)
    text, usd = result.get("result") or "", result.get("total_cost_usd")
    if result.get("is_error"):
        error = text or " ".join(result.get("errors", ())) or result.get("subtype", _("an error"))
        return Report("", mask_error(error), tokens, usd)
    return Report(text, None, tokens, usd)


def _tally(events: Sequence[Event]) -> Report | None:
    events = [each["event"] if each.get("type") == "stream_event" else each for each in events]
    if not (answers := _answers(events)):
        return None
    used = [(_usage_of(answer), answer["model"]) for answer in answers]
    tokens = sum(usage.total_tokens for usage, _model in used)
    # A search makes requests of its own, which the stream leaves out.
    blocks = (e["content_block"] for e in events if e.get("type") == "content_block_start")
    if not any(block.get("name") == "WebSearch" for block in blocks):
        with suppress(LookupError, ValueError):
            prices = (calc_price(*each, provider_id="anthropic").total_price for each in used)
            return Report(tokens=tokens, usd=float(sum(prices)))
    return Report(tokens=tokens)


def _answers(events: Sequence[Event]) -> list[Event]:
    """The model and the usage of each request that was made."""
    answers: list[Event] = []
    unanswered = False

    def begin(like: Event) -> None:
        answers.append(like | {"usage": like["usage"] | {"output_tokens": UNSEEN_OUTPUT}})

    for event in events:
        match event:
            case {"type": "system", "status": "requesting"}:
                unanswered = True
            case {"type": "message_start", "message": {"model": str(), "usage": dict()} as message}:
                unanswered = False
                begin(message)
            case {"type": "content_block_delta", "delta": delta} if answers:
                answers[-1]["usage"]["output_tokens"] += len(str(delta).encode()) // 3
            case {"type": "message_delta", "usage": usage} if answers:
                answers[-1]["usage"] |= {name: count for name, count in usage.items() if count}
    if unanswered and answers:
        begin(answers[-1])  # It has read about as much as the request before it.
    return answers


def _gateway_key() -> dict[str, str]:
    """Another server needs its key. Without one, it would be sent the subscription's token."""
    server, key = os.environ.get("ANTHROPIC_BASE_URL"), os.environ.get(_KEY)
    elsewhere = server and not re.match(r"https://api\.anthropic\.com(/|$)", server)
    return {_KEY: key} if key and elsewhere else {}


def _login_advice(given: Mapping[str, str]) -> str:
    if _KEY in given or not os.environ.get(_KEY):
        return ""
    return _(
        "It was not given {variable}, which it would bill in place of a subscription. If it is "
        "not signed in, run `claude auth login`. To pay with the key, add {variable} to `env` in "
        "wakeful's config."
    ).format(variable=_KEY)


PRESET = Preset(_launch, _read, _login_advice, tally=_tally)
