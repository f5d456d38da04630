"""Keeps addresses out of the log. The libraries that send quote URLs, tokens and all."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = (
    *("apprise", "urllib3.connection", "urllib3.connectionpool", "httpx2"),
    *(f"httpcore2.{part}" for part in ("connection", "http11", "proxy", "socks")),
)
_LOGGERS = [logging.getLogger(name) for name in _NAMES]
_threads: set[int] = set()
_changing = threading.Lock()


@contextmanager
def muted() -> Iterator[None]:
    """Drops those libraries' records from this thread alone. The last to leave takes the filter."""
    with _changing:
        _threads.add(threading.get_ident())
        for logger in _LOGGERS:
            logger.addFilter(_from_another_thread)
    try:
        yield
    finally:
        with _changing:
            _threads.remove(threading.get_ident())
            if not _threads:
                for logger in _LOGGERS:
                    logger.removeFilter(_from_another_thread)


def _from_another_thread(_: logging.LogRecord) -> bool:
    return threading.get_ident() not in _threads
