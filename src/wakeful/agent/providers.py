"""Which server a model's name means, and with which key. Nothing here loads a model client."""

import os
import shutil
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from wakeful.config.settings import ModelFacts, Settings
from wakeful.core.jobs import CUSTOM, provider_of
from wakeful.errors import Refused
from wakeful.language import N_, _


class Provider(NamedTuple):
    label: str
    url: str | None = None
    """None if the person has to name the server."""
    key_variable: str | None = None
    suggested: str | None = None
    key_page: str | None = None
    """Where a person gets a key."""
    other_variable: str | None = None
    """Another name under which people keep the key."""

    @property
    def exported(self) -> str | None:
        """The variable that holds its key here, if one does."""
        names = filter(None, (self.key_variable, self.other_variable))
        return next((name for name in names if os.environ.get(name, "").strip()), None)


# fmt: off
PROVIDERS = {
    "deepseek": Provider(
        "DeepSeek", "https://api.deepseek.com",
        "DEEPSEEK_API_KEY", "deepseek-flash", "https://platform.deepseek.com/api_keys"),
    "qwen": Provider(
        "Qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY", "qwen-plus", "https://bailian.console.aliyun.com"),
    "openai": Provider(
        "OpenAI", "https://api.openai.com/v1",
        "OPENAI_API_KEY", "gpt-6-luna", "https://platform.openai.com/api-keys"),
    "anthropic": Provider(
        "Anthropic", "https://api.anthropic.com",
        "ANTHROPIC_API_KEY", "claude-sonnet-5-6", "https://platform.claude.com/settings/keys"),
    "gemini": Provider(
        "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY", "gemini-3.8-flash", "https://aistudio.google.com/apikey",
        "GOOGLE_API_KEY"),
    "openrouter": Provider(
        "OpenRouter", "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY", "openai/gpt-6-luna", "https://openrouter.ai/keys"),
    "moonshot": Provider(
        "Moonshot", "https://api.moonshot.ai/v1",
        "MOONSHOT_API_KEY", "kimi-k2.6", "https://platform.moonshot.ai/console/api-keys",
        "MOONSHOTAI_API_KEY"),
    "zai": Provider(
        "Z.AI", "https://api.z.ai/api/paas/v4",
        "ZAI_API_KEY", "glm-5.3-flash", "https://z.ai/manage-apikey/apikey-list"),
    "xai": Provider(
        "xAI", "https://api.x.ai/v1",
        "XAI_API_KEY", "grok-4.3", "https://console.x.ai"),
    "groq": Provider(
        "Groq", "https://api.groq.com/openai/v1",
        "GROQ_API_KEY", "openai/gpt-oss-120b", "https://console.groq.com/keys"),
    "cerebras": Provider(
        "Cerebras", "https://api.cerebras.ai/v1",
        "CEREBRAS_API_KEY", "gpt-oss-120b", "https://cloud.cerebras.ai"),
    "together": Provider(
        "Together AI", "https://api.together.xyz/v1",
        "TOGETHER_API_KEY", "openai/gpt-oss-120b", "https://api.together.ai/settings/api-keys"),
    "fireworks": Provider(
        "Fireworks", "https://api.fireworks.ai/inference/v1",
        "FIREWORKS_API_KEY", "accounts/fireworks/models/gpt-oss-120b", "https://app.fireworks.ai"),
    "azure": Provider("Azure", None, "AZURE_OPENAI_API_KEY", None, "https://ai.azure.com"),
    "ollama": Provider("Ollama", "http://127.0.0.1:11434/v1"),
    CUSTOM: Provider(N_("The model server")),
}
"""By the prefix of a model's name."""
# fmt: on

_SERVICES = {urlsplit(each.url).netloc: name for name, each in PROVIDERS.items() if each.url} | {
    "api.moonshot.cn": "moonshot",
    "dashscope-intl.aliyuncs.com": "qwen",
    "dashscope-us.aliyuncs.com": "qwen",
}
OLLAMA_PORT = 11434
OLLAMA_MODELS_OFFERED = 3


class Endpoint(NamedTuple):
    provider: str
    name: str
    """The model's name as its server knows it."""
    url: str
    key: str | None
    key_source: str
    """The setting or variable to look at when the key is refused."""
    facts: ModelFacts = ModelFacts()

    @property
    def label(self) -> str:
        return _(PROVIDERS[self.provider].label)

    @property
    def model(self) -> str:
        return self.name if self.provider == CUSTOM else f"{self.provider}:{self.name}"

    @property
    def table(self) -> str:
        """The heading of its facts in the config."""
        return _table(self.provider, self.name)

    @property
    def service(self) -> str:
        """The provider whose ways the server has. A `base_url` may lead to one that has a name."""
        if self.provider not in (CUSTOM, "openai"):
            return self.provider
        parts = urlsplit(self.url)
        if parts.port == OLLAMA_PORT:
            return "ollama"
        found = _SERVICES.get(parts.netloc, self.provider)
        return self.provider if found == "anthropic" else found  # This is its OpenAI route.


def endpoint(settings: Settings, model: str | None = None) -> Endpoint:
    """Where requests for a model go; by default, for the configured one."""
    if not (model := model or settings.model):
        raise Refused(_("No model is set. Choose one with `wakeful config model`."))
    prefix, name = _split(model)
    provider = PROVIDERS[prefix]
    if not name:
        raise Refused(
            _('"{model}" names no model. Write it as "{prefix}:NAME".').format(
                model=model, prefix=prefix
            )
        )
    tables = (facts for key, facts in settings.models.items() if _split(key) == (prefix, name))
    facts = next(tables, ModelFacts())
    # `base_url` and `api_key` go with the configured model, and never to another provider.
    configured = prefix in (CUSTOM, _split(settings.model or "")[0])
    url = facts.base_url or (configured and settings.base_url) or _usual_url(prefix)
    if not url:
        raise _no_server(model, prefix)
    _check_url(url)
    if prefix == "azure" and not url.rstrip("/").endswith("/v1"):
        url = url.rstrip("/").removesuffix("/openai") + "/openai/v1"
    if facts.base_url and _split(settings.model or "") != (prefix, name):
        configured = False
    key: str | None
    if facts.api_key:
        key = facts.api_key
        source = _("api_key under {table}").format(table=_table(prefix, name))
    elif (configured and settings.api_key) or not provider.key_variable:
        key = settings.api_key if configured else None
        source = (
            "WAKEFUL_API_KEY" if os.environ.get("WAKEFUL_API_KEY") else _("api_key in config.toml")
        )
    elif variable := provider.exported:
        key, source = os.environ[variable].strip(), variable
    else:
        if configured:
            text = _('{model} needs a key. Set {variable}, or add api_key = "…" to config.toml.')
        else:
            text = _("{model} needs a key. Set {variable}.")
        raise Refused(text.format(model=model, variable=provider.key_variable))
    if key and not (key.isascii() and key.isprintable()):
        text = _("{source} contains a character that is not valid in a key. Paste the key again.")
        raise Refused(text.format(source=source))
    return Endpoint(prefix, name, url, key, source, facts)


def at_hand() -> list[tuple[str, str]]:
    """A `model` setting and a label for each model that needs no more set-up than that line."""
    form = _("{provider}, with {variable}")
    found = [
        (
            f"{prefix}:{provider.suggested}",
            form.format(provider=provider.label, variable=provider.exported),
        )
        for prefix, provider in PROVIDERS.items()
        if provider.suggested and provider.exported
    ]
    if pulled := _ollama_models():
        found += [
            (f"ollama:{name}", _("Ollama, with {model}").format(model=name)) for name in pulled
        ]
    elif shutil.which("ollama"):
        label = _("Ollama, once it runs and you have done `ollama pull qwen3`")
        found.append(("ollama:qwen3", label))
    return found


def _split(model: str) -> tuple[str, str]:
    prefix, name = provider_of(model), model.partition(":")[2].strip()
    return (prefix, name) if prefix != CUSTOM or model.startswith(f"{CUSTOM}:") else (CUSTOM, model)


def _table(prefix: str, name: str) -> str:
    return f'[models."{prefix}:{name}"]'


def _usual_url(prefix: str) -> str | None:
    if prefix == "azure":
        return os.environ.get("AZURE_BASE_URL") or os.environ.get("AZURE_OPENAI_ENDPOINT")
    usual = PROVIDERS[prefix].url
    return usual and (os.environ.get(f"{prefix.upper()}_BASE_URL") or usual)


def _no_server(model: str, prefix: str) -> Refused:
    if prefix == "azure":
        text = _(
            "{model} needs the address of your resource. Set AZURE_OPENAI_ENDPOINT, or add a line "
            'such as base_url = "https://NAME.openai.azure.com" to config.toml.'
        )
    else:
        text = _(
            'The model "{model}" has no server. Start its name with one of {prefixes} or add '
            'a line such as base_url = "http://127.0.0.1:8080/v1" to config.toml.'
        )
    prefixes = ", ".join(f"{each}:" for each in PROVIDERS if each != CUSTOM)
    return Refused(text.format(model=model, prefixes=prefixes))


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Refused(_('The model\'s base_url is no address. Write one like "https://host/v1".'))


class _Model(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Model] | None = None


def _ollama_models() -> list[str]:
    from http.client import HTTPException
    from urllib.request import ProxyHandler, build_opener

    address = f"{_usual_url('ollama')}".rstrip("/") + "/models"
    try:
        with build_opener(ProxyHandler({})).open(address, timeout=0.5) as reply:
            listing = msgspec.json.decode(reply.read(1_000_000), type=_Listing)
    except (OSError, ValueError, HTTPException, msgspec.DecodeError):
        return []
    chatting = [model.id for model in listing.data or () if "embed" not in model.id]
    return chatting[:OLLAMA_MODELS_OFFERED]
