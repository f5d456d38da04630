"""Codex."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from wakeful.agent.outside import preset
from wakeful.agent.outside.preset import SERVER, Event, Launch, Preset, Report, Terms
from wakeful.config.documents import read_toml
from wakeful.core.secret_shapes import mask_error

_FEATURES_OFF = """
    shell_tool unified_exec shell_snapshot view_image image_generation browser_use computer_use
    apps plugins hooks multi_agent goals sleep_tool tool_suggest unbounded_connection_retries
"""
_KEPT_SETTINGS = """
    model model_reasoning_effort model_provider openai_base_url chatgpt_base_url
    cli_auth_credentials_store forced_login_method forced_chatgpt_workspace_id analytics
"""
"""The rest of the user's config is left unread, since it may add servers, hooks and tools."""
_PROVIDER_KEY = "WAKEFUL_PROVIDER_KEY"


def _launch(terms: Terms) -> Launch:
    kept, env = _login()
    config = {
        **kept,
        "approval_policy": "never",
        "web_search": "live" if terms.net else "disabled",
        "developer_instructions": preset.ORDERS,
        "project_doc_max_bytes": 0,
        "agents.enabled": False,
        "tools.experimental_request_user_input.enabled": False,
        "features": dict.fromkeys(_FEATURES_OFF.split(), False),
        f"mcp_servers.{SERVER}": {
            "url": terms.url,
            "bearer_token_env_var": preset.SECRET_VARIABLE,
            "required": True,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": preset.TOOL_WAIT_SECONDS,
        },
    }
    arguments = [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("--ignore-user-config", "--ignore-rules"),
        *(f"--config={key}={_toml(value)}" for key, value in config.items()),
        *([f"--model={terms.model}"] if terms.model else []),
        "-",
    ]
    return Launch(arguments, env)


def provider_variables() -> set[str]:
    """The variables of this shell that the provider in the user's config for Codex names."""
    return _login()[1].keys() & os.environ.keys()


def _login() -> tuple[dict[str, Any], dict[str, str]]:
    """The user's choice of model and provider, and the variables that the provider needs."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    config = read_toml(path) if path.is_file() else {}
    kept = {key: config[key] for key in _KEPT_SETTINGS.split() if key in config}
    name = config.get("model_provider")
    if not (provider := config.get("model_providers", {}).get(name)):
        return kept, {}
    named = (provider.get("env_key", ""), *provider.get("env_http_headers", {}).values())
    env = {variable: os.environ[variable] for variable in named if variable in os.environ}
    if token := provider.pop("experimental_bearer_token", None):
        provider["env_key"], env[_PROVIDER_KEY] = _PROVIDER_KEY, token
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        variable = f"{_PROVIDER_KEY}_{number}"
        provider.setdefault("env_http_headers", {})[header], env[variable] = variable, value
    return kept | {"model_providers": {name: provider}}, env


def _toml(value: Any) -> str:
    if not isinstance(value, dict):
        return str(tomlkit.item(value).as_string())
    pairs = (f"{tomlkit.key(key).as_string()}={_toml(each)}" for key, each in value.items())
    return f"{{{','.join(pairs)}}}"


def _read(events: Sequence[Event]) -> Report | None:
    if not (end := preset.last(events, "turn.completed", "turn.failed")):
        return None
    if end["type"] == "turn.failed":
        return Report(error=mask_error(end["error"]["message"]))
    items = [event["item"] for event in events if event.get("type") == "item.completed"]
    said, usage = preset.last(items, "agent_message"), end["usage"]
    return Report(
        said["text"] if said else "", None, usage["input_tokens"] + usage["output_tokens"]
    )


PRESET = Preset(_launch, _read)
