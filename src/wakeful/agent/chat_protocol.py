"""OpenAI's Chat Completions, as other servers speak it. It is slow to load: use a thread."""

from collections.abc import AsyncIterator
from typing import Any, cast

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessageParam
from pydantic_ai.messages import FinishReason, ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.grok import grok_model_profile
from pydantic_ai.profiles.groq import groq_model_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.usage import RequestUsage

from wakeful.core.jobs import CUSTOM

_LIBRARY_NAMES = {"qwen": "alibaba", "moonshot": "moonshotai"}
_PROFILES = {
    "gemini": lambda name: OpenAIModelProfile(thinking_enabled_by_default=True),
    "groq": groq_model_profile,
    "xai": grok_model_profile,
}
"""pydantic-ai reaches these through SDKs of their own, so their OpenAI routes are used instead."""

_ENDINGS: dict[str, FinishReason] = {
    **dict.fromkeys(("stop", "stop_sequence", "eos", "eos_token", "end", "end_turn"), "stop"),
    **dict.fromkeys(("complete", "completed", "finished", "normal"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "tool_call"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "safety", "sensitive", "recitation"), "content_filter"),
}
"""Any other, such as DeepSeek's `insufficient_system_resource`, means that the answer broke off."""

_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def provider_for(service: str, sdk: AsyncOpenAI) -> Provider[AsyncOpenAI]:
    if service == CUSTOM or service in _PROFILES:
        return OpenAICompatibleProvider(service, openai_client=sdk, profile=_PROFILES.get(service))
    provider: Any = infer_provider_class(_LIBRARY_NAMES.get(service, service))
    return cast("Provider[AsyncOpenAI]", provider(openai_client=sdk))


class ChatModel(OpenAIChatModel):
    def __init__(self, name: str, provider: Provider[AsyncOpenAI], service: str) -> None:
        # Some servers report usage in every chunk, and each report is the total so far.
        profile = OpenAIModelProfile(openai_chat_streaming_repeats_usage_totals=True)
        if service in (CUSTOM, "qwen", "gemini"):
            # They know the older name of the output cap, and may ignore the newer.
            profile["openai_chat_supports_max_completion_tokens"] = False
        super().__init__(name, provider=provider, profile=profile)
        self._service = service

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream

    def _map_model_response(self, message: ModelResponse) -> ChatCompletionMessageParam | None:
        """Two services refuse a call without its thinking, which another model's call lacks."""
        sent: Any = super()._map_model_response(message)
        if sent and (calls := sent.get("tool_calls")):
            if self._service == "gemini":
                calls[0].setdefault("extra_content", _NO_SIGNATURE)
            elif self._service == "moonshot":
                sent["reasoning_content"] = sent.get("reasoning_content") or "."
        return cast("ChatCompletionMessageParam | None", sent)


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """Tells calls apart by their ids, since Gemini gives them all one index, or none."""
        ids: dict[int | None, str] = {}
        numbers: dict[tuple[int | None, str], int] = {}
        async for chunk in super().validate_chunks():
            delta = chunk.choices[0].delta if chunk.choices else None
            for call in (delta and delta.tool_calls) or ():
                if call.function and call.function.name and call.id:
                    ids[call.index] = call.id
                call.index = numbers.setdefault((call.index, ids.get(call.index, "")), len(numbers))
            yield chunk

    def _map_usage(self, response: ChatCompletionChunk) -> RequestUsage:
        """Thinking that is counted only in the total is billed as output."""
        usage = super()._map_usage(response)
        if response.usage:
            usage.output_tokens += max(0, (response.usage.total_tokens or 0) - usage.total_tokens)
        return usage

    def _map_finish_reason(self, key: str) -> FinishReason:
        return _ENDINGS.get(key.partition(":")[0].lower(), "error")
