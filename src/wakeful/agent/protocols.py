"""The pydantic-ai model that speaks to an endpoint. It is slow to load: use a thread."""

import httpx2
from pydantic_ai.models import Model

from wakeful.agent.providers import PROVIDERS, Endpoint


def build_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    if endpoint.service == "anthropic":
        return _anthropic(endpoint, http)
    return _openai_like(endpoint, http)


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        base_url=endpoint.url, api_key=endpoint.key, http_client=http, max_retries=0
    )
    _ = sdk.beta.messages  # The SDK imports each part on first use.
    provider, settings = AnthropicProvider(anthropic_client=sdk), AnthropicModelSettings(cache=True)
    profile = provider.model_profile(endpoint.name) or {}
    if profile.get("anthropic_binds_thinking_blocks") and profile.get(
        "thinking_enabled_by_default"
    ):
        # Otherwise, once earlier tool output is shortened, the request is refused and sent again.
        settings["anthropic_thinking"] = {
            "type": "adaptive",
            "block_binding": {"prefix_mismatch_behavior": "drop_block"},
        }
    return AnthropicModel(endpoint.name, provider=provider, settings=settings)


def _openai_like(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models import infer_model
    from pydantic_ai.models.openai import OpenAIResponsesModel

    from wakeful.agent.chat_protocol import ChatModel, provider_for

    # Given no key, the SDK would send OPENAI_API_KEY to somebody else's server.
    key, name, service = endpoint.key or "none", endpoint.name, endpoint.service
    sdk = AsyncOpenAI(base_url=endpoint.url, api_key=key, http_client=http, max_retries=0)
    provider = provider_for(service, sdk)
    if (endpoint.facts.api or _usual_api(endpoint)) == "responses":
        _ = sdk.responses  # The SDK imports each part on first use.
        return OpenAIResponsesModel(name, provider=provider)
    _ = sdk.chat.completions
    if service in ("openrouter", "zai"):  # Each has a model class of its own.
        return infer_model(f"{service}:{name}", lambda _: provider)
    return ChatModel(name, provider, service)


def _usual_api(endpoint: Endpoint) -> str:
    """A gateway may lack the Responses API, but some models use tools on no other."""
    from pydantic_ai.providers.openai import OpenAIProvider

    if endpoint.service not in ("openai", "azure"):
        return "chat"
    profile = OpenAIProvider.model_profile(endpoint.name) or {}
    own_server = endpoint.url.rstrip("/") == PROVIDERS["openai"].url
    needed = profile.get("openai_chat_function_tools_require_reasoning_off")
    return "responses" if own_server or needed else "chat"
