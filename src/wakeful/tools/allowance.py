"""How many changes a model may make before the person is asked whether it should go on."""

from asyncio import Lock
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from wakeful.language import _

UNASKED = 5
AFTER_A_YES = 20
WINDOW = timedelta(minutes=1)
"""What stands for a turn where there are none: over MCP, and in `wake.tools()`."""


class Allowance:
    def __init__(self, window: timedelta | None = WINDOW) -> None:
        """With no `window` it is never renewed, which suits one turn."""
        self._window = window
        self._since: datetime | None = None
        self._used, self._limit, self._refused = 0, UNASKED, False
        self._asking = Lock()

    async def take(self, now: datetime, agrees: Callable[[str], Awaitable[bool]]) -> bool:
        """Whether one more change may be made. After a no, nobody is asked again."""
        if self._window and not (self._since and self._since <= now < self._since + self._window):
            self._since, self._used, self._limit, self._refused = now, 0, UNASKED, False
        if self._used >= self._limit:
            async with self._asking:  # Calls made side by side share one question.
                if self._used >= self._limit and not self._refused:
                    if await agrees(self._question()):
                        self._limit += AFTER_A_YES
                    else:
                        self._refused = True
        if self._used >= self._limit:
            return False
        self._used += 1
        return True

    @property
    def refusal(self) -> str:
        span = "within a minute" if self._window else "in one turn"
        return (
            f"Nothing changed: more than {self._limit} changes to jobs {span} need the "
            "person's yes, and they gave none. Make no more, and tell them what is left undone."
        )

    def _question(self) -> str:
        if self._window:
            question = _(
                "The agent has asked to add, change or run {count} jobs within a minute. "
                "Allow up to {more} more?"
            )
        else:
            question = _(
                "The agent has asked to add, change or run {count} jobs in one turn. "
                "Allow up to {more} more?"
            )
        return question.format(count=self._used, more=AFTER_A_YES)
