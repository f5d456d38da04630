"""What a provider's error means: whether it passes, whether it was billed, and what to do."""

import re

from pydantic_ai import exceptions as errors
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

from wakeful.agent.providers import Endpoint
from wakeful.core.messages import clip
from wakeful.core.secret_shapes import mask_error
from wakeful.engine.failures import Failed
from wakeful.language import _

_PASSING = (
    errors.ModelRateLimitError,
    errors.ModelUnavailableError,
    errors.ModelServerError,
    errors.ModelConnectionError,
    errors.ModelEmptyResponseError,
)
_TOO_LONG = re.compile(r"context.(size|length|window)|range of input length", re.I)
"""How llama.cpp and Qwen word an overflow, which the client does not recognise."""
_UNPAID = ("Arrearage", "AllocationQuota.FreeTierOnly")
"""Qwen's codes for an empty balance."""
_RETIRED = ("model_decommissioned", "model_deprecated")


class Overflow(Failed):
    """The request did not fit in the model's context."""


class ImagesRefused(Failed):
    """A request with images was turned down, perhaps because of them."""


def may_be_about_images(error: ModelAPIError, tried: int) -> bool:
    """Providers have no code for it, and a local server may answer 500 at every try."""
    status = error.status_code if isinstance(error, ModelHTTPError) else None
    return status in (400, 404, 413, 415, 422) or (status == 500 and tried > 0)


def may_pass(error: ModelAPIError, endpoint: Endpoint) -> bool:
    if endpoint.service == "qwen" and error.provider_error_code == "insufficient_quota":
        return True  # It is Qwen's code for its limit of tokens in a minute.
    if isinstance(error, errors.ModelQuotaExceededError | errors.ModelRequestRejectedError):
        return False
    return isinstance(error, _PASSING) or error.in_stream


def is_out_of_use(error: ModelAPIError) -> bool:
    """Whether the quota is spent or the model is retired, so that another model may do."""
    return _is_unpaid(error) or _is_gone(error)


def _is_unpaid(error: ModelAPIError) -> bool:
    return isinstance(error, errors.ModelQuotaExceededError) or error.provider_error_code in _UNPAID


def _is_gone(error: ModelAPIError) -> bool:
    gone = isinstance(error, ModelHTTPError) and error.status_code in (404, 410)
    named = isinstance(error, errors.ModelNotFoundError) or error.provider_error_code in _RETIRED
    return gone or named


def never_connected(error: ModelAPIError) -> bool:
    return isinstance(error, errors.ModelConnectionError) and error.phase == "connect"


def was_free(error: ModelAPIError) -> bool:
    return never_connected(error) or (isinstance(error, ModelHTTPError) and not error.in_stream)


def describe(error: ModelAPIError, endpoint: Endpoint) -> str:
    if never_connected(error):
        text = _("{provider} cannot be reached at {url}.")
        return text.format(provider=endpoint.label, url=endpoint.url)
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body  # Gemini
    body = body.get("error", body) if isinstance(body, dict) else body
    said = (body.get("message", body) if isinstance(body, dict) else body) or error.message
    words = clip(" ".join(mask_error(clip(str(said), 20_000)).split()), 400).rstrip(".")
    if isinstance(error, ModelHTTPError) and not error.in_stream:
        text = _("{provider} answered {status}: {words}.")
        return text.format(provider=endpoint.label, status=error.status_code, words=words)
    text = _("{provider} broke off its answer: {words}.")
    return text.format(provider=endpoint.label, words=words)


def failure(error: ModelAPIError, endpoint: Endpoint) -> Failed:
    """For an error that waiting will not cure."""
    what = describe(error, endpoint)
    if isinstance(error, errors.ModelContextWindowExceededError) or (
        isinstance(error, errors.ModelRequestRejectedError) and _TOO_LONG.search(what)
    ):
        text = _(
            "{fault} Send less, or set context_tokens under {table} to what the model can hold."
        )
        return Overflow(text.format(fault=what, table=endpoint.table))
    if _is_unpaid(error):
        text = _("{fault} Check the account's balance and spending limits.")
    elif isinstance(error, errors.ModelAuthenticationError):
        text = _("{fault} Check the key in {source}.")
    elif _is_gone(error):
        text = _('{fault} Check that {url} has the model "{model}".')
    else:
        return Failed(what)
    return Failed(
        text.format(fault=what, source=endpoint.key_source, url=endpoint.url, model=endpoint.name)
    )


def unusable(error: errors.UnexpectedModelBehavior, endpoint: Endpoint) -> Failed:
    text = _("{provider} sent no usable answer: {error}")
    return Failed(text.format(provider=endpoint.label, error=error.message))


def too_small(endpoint: Endpoint, window: int, needed: int) -> str:
    text = _(
        "Ollama gives {model} a context of {window} tokens, and this request takes about {needed} "
        "before its answer. Ollama would drop its start, so it was not sent."
    ).format(model=endpoint.name, window=f"{window:,}", needed=f"{needed:,}")
    return with_context_advice(text)


def with_context_advice(fault: str) -> str:
    return _(
        "{fault} Raise the context length in Ollama's settings, or start it with "
        "`OLLAMA_CONTEXT_LENGTH=32768 ollama serve`."
    ).format(fault=fault)
