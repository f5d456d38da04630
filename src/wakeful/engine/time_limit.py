"""Limits how long a part of an attempt may take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from wakeful.engine.work import Work


@asynccontextmanager
async def time_limit(work: Work, span: timedelta) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, on the node's clock."""
    async with asyncio.timeout(None) as limit:
        timer = work.node.clock.call_later(span.total_seconds(), lambda: limit.reschedule(0))
        try:
            yield
        finally:
            timer.cancel()
