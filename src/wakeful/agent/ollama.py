"""Learns how much an Ollama model holds. Past that, Ollama silently drops the oldest messages."""

import httpx2
import msgspec
from pydantic_ai.exceptions import (
    ModelConnectionError,
    ModelHTTPError,
    ModelNotFoundError,
    ModelServerError,
)

from wakeful.agent.providers import Endpoint

USUAL_CONTEXT = 4096
"""What Ollama gives a model on a machine with under 24 GiB of video memory."""


class _Loaded(msgspec.Struct):
    name: str
    context_length: int = 0


class _Answer(msgspec.Struct):
    models: list[_Loaded] | None = None
    error: str | None = None


def runs_locally(endpoint: Endpoint) -> bool:
    """Cloud models always have their greatest size."""
    cloud = endpoint.name.endswith(("-cloud", ":cloud")) or "//ollama.com/" in endpoint.url
    return endpoint.service == "ollama" and not cloud


async def context_size(endpoint: Endpoint, http: httpx2.AsyncClient) -> int | None:
    """The size is chosen when a model is loaded, so this loads it. None if Ollama does not say."""
    root, name = endpoint.url.rstrip("/").removesuffix("/v1"), endpoint.name
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    try:
        load = {"model": name, "messages": []}
        loading = await http.post(f"{root}/api/chat", json=load, headers=headers)
        status, said = loading.status_code, _read(loading).error
        if status >= 500 or (status == 404 and said):
            kind = ModelNotFoundError if status == 404 else ModelServerError
            raise ModelHTTPError.for_category(kind, status_code=status, model_name=name, body=said)
        listing = await http.get(f"{root}/api/ps", headers=headers)
    except httpx2.RequestError as error:
        raise ModelConnectionError(name, str(error), phase="connect") from None
    names = name.lower(), f"{name}:latest".lower()
    sizes = (m.context_length for m in _read(listing).models or () if m.name.lower() in names)
    return next(sizes, None) or None


def _read(response: httpx2.Response) -> _Answer:
    try:
        return msgspec.json.decode(response.content, type=_Answer)
    except msgspec.DecodeError:
        return _Answer()
