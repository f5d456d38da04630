"""Takes a model's call as it arrives, a name and some JSON, to the tool that it means."""

import json
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any

from wakeful.errors import Refused
from wakeful.tools.calls import Answer, Tool

Arguments = str | Mapping[str, Any] | None


def dispatch(tools: Sequence[Tool], name: str, arguments: Arguments) -> Awaitable[Answer]:
    by_name = {tool.__name__: tool for tool in tools}
    if name not in by_name:
        raise Refused(f"There is no tool {name}. You have: {', '.join(by_name) or 'none'}.")
    try:
        named = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise Refused(f"The arguments are not JSON ({error}). Call {name} again.") from None
    if not isinstance(named, Mapping | None):
        raise Refused(f"The arguments must be one JSON object. Call {name} again.")
    return by_name[name](**named or {})
