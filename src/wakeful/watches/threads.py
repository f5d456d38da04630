"""The threads that watches work in, apart from the loop's own, which every run needs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Values = TypeVarTuple("Values")

# Parsing holds the interpreter's lock, so more threads would only make the timer wait longer.
_parsing = ThreadPoolExecutor(1, "wakeful-parse")
_waiting = ThreadPoolExecutor(16, "wakeful-watch")


async def parse(work: Callable[[*Values], T], *values: *Values) -> T:
    """For work that keeps the processor busy."""
    return await asyncio.get_running_loop().run_in_executor(_parsing, work, *values)


async def wait_for(work: Callable[[*Values], T], *values: *Values) -> T:
    """For work that waits on a disk, a server or a command."""
    return await asyncio.get_running_loop().run_in_executor(_waiting, work, *values)
