"""The tests' scripted model and Telegram stand-in, which here note when each request came."""

import time
from typing import Any

from tests.bots.telegram_server import TelegramServer
from tests.scripted_model import Request, ScriptedModel

ANSWER = "They hold hands."


class Model(ScriptedModel):
    def __init__(self) -> None:
        super().__init__(self._answer)
        self._asked: list[tuple[float, str]] = []

    def first_asked(self, text: str) -> float | None:
        return next((at for at, said in self._asked if text in said), None)

    def _answer(self, request: Request) -> str:
        self._asked.append((time.time(), "\n".join(request.texts("user"))))
        return ANSWER


class Telegram(TelegramServer):
    """It also takes the calls that only a peer makes, such as `setMyCommands`."""

    def __init__(self) -> None:
        super().__init__()
        self._texts: list[tuple[float, str]] = []

    def first_shown(self, text: str, after: float) -> float | None:
        return next((at for at, shown in self._texts if at > after and text in shown), None)

    def answer(self, path: str, given: dict[str, Any]) -> Any:
        if not hasattr(self, path.rpartition("/")[2]):
            return True
        result = super().answer(path, {"timeout": 0} | given)
        if "text" in given:
            self._texts.append((time.time(), given["text"]))
        return result
