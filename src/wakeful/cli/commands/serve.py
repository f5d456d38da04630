"""`serve`: the engine in the foreground, with its log and the results on the terminal."""

import asyncio
import logging
import signal
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import datetime
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from wakeful.api import Wakeful
from wakeful.cli.command import Call, command, switch
from wakeful.cli.commands.service import WEB, web_address
from wakeful.cli.descriptions import message_body
from wakeful.cli.output import indented, inert, warn
from wakeful.config.settings import Home
from wakeful.core.jobs import LIVE
from wakeful.core.messages import clip
from wakeful.engine.node import Node
from wakeful.errors import EarlierRelease, StoreError
from wakeful.journal import log, log_job
from wakeful.language import N_, _
from wakeful.operations.handover import take_over
from wakeful.operations.inbox import messages_after
from wakeful.web.access import load_token
from wakeful.web.process import WebProcess

MOST_JOBS_NAMED = 20
MOST_CHARS_SHOWN = 4000


@command(
    *WEB,
    switch("--no-link", help=N_("do not print the page's link, which holds the token")),
    switch("--quiet", help=N_("log only warnings and errors")),
    examples=("serve", "serve --web 8765", "serve 2>> wakeful.log"),
)
def serve(call: Call) -> None:
    """One `serve` covers every folder. The log goes to standard error, and results to standard
    output. Ctrl-C or SIGTERM stops it cleanly."""
    _open_store(call)
    with _logging_to_terminal(call):
        node = asyncio.run(_serve(call))
    call.answer({"node": node, "state": "stopped"}, "")


def _open_store(call: Call) -> Wakeful:
    """Only `serve` stops an earlier release: after any other command, nothing would run jobs."""
    try:
        return call.wake
    except EarlierRelease:
        for pid in take_over(Home()):
            warn(_("Stopped the earlier release of wakeful (process {pid}).").format(pid=pid))
        return call.wake


def stop_signal() -> asyncio.Event:
    """Set by Ctrl-C, SIGTERM or a hang-up."""
    stop = asyncio.Event()
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def _serve(call: Call) -> str:
    wake, stop = call.wake, stop_signal()
    news = _News(wake)
    async with _web(call) as links, wake.running() as node, asyncio.TaskGroup() as tasks:
        for link in links:
            call.tell(link)
        log.info("serving %s. Ctrl-C stops it.", wake.site.home.path)
        following = tasks.create_task(news.follow(node))
        await stop.wait()
        log.info("stopping")
        following.cancel()
    news.tell()
    log.info("stopped")
    return node.id


@asynccontextmanager
async def _web(call: Call) -> AsyncIterator[list[str]]:
    """Serves the page, if it was asked for. Gives the links to print, which no log may hold."""
    if (wanted := web_address(call)) is None:
        yield []
        return
    token = load_token(call.wake.site.home)
    async with WebProcess(call.wake, wanted).running() as address:
        log.info("the page and the API are at %s", address.url)
        if not address.is_loopback:
            log.warning("other machines can reach them, over plain HTTP. Put TLS in front.")
        yield [] if call.args.no_link else address.links(token)


class _News:
    """Logs the jobs that other processes add, and the messages that reach the inbox."""

    def __init__(self, wake: Wakeful) -> None:
        self.wake = wake
        self.last_job = self._newest_job()
        self.last_message = max((message.id for message in wake.inbox(limit=1)), default=0)
        for job in wake.jobs(states=["active"], limit=MOST_JOBS_NAMED):
            log_job("scheduled", job, job.when)

    async def follow(self, node: Node) -> None:
        while True:
            change = node.next_change()
            with suppress(StoreError):  # The engine reports it, and the news keeps until then.
                await node.call(self.tell)
            await change.wait()

    def tell(self) -> None:
        if (added := (newest := self._newest_job()) - self.last_job) > 0:
            for job in reversed(self.wake.jobs(all=True, limit=min(added, MOST_JOBS_NAMED))):
                if job.seq > self.last_job and job.state in LIVE:
                    log_job("scheduled", job, job.when)
        self.last_job = newest
        while messages := messages_after(self.wake.site, self.last_message):
            for message in messages:
                body = message_body(replace(message, text=clip(message.text, MOST_CHARS_SHOWN)))
                log.info(
                    "%s from %s", message.kind, message.name or "wakeful", extra={"body": body}
                )
            self.last_message = messages[-1].id

    def _newest_job(self) -> int:
        return max((job.seq for job in self.wake.jobs(all=True, limit=1)), default=0)


class _Terminal(logging.Handler):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call, self.zone = call, ZoneInfo(call.wake.site.tz)
        self._scheduled = deque[tuple[str, str]](maxlen=MOST_JOBS_NAMED)

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) == "scheduled":
            # A job that this process adds is logged by the operation, and again as news.
            if (added := (record.__dict__["job"], record.getMessage())) in self._scheduled:
                return
            self._scheduled.append(added)
        at = datetime.fromtimestamp(record.created, self.zone)
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        first, _, rest = inert(record.getMessage()).partition("\n")
        line = f"{at:%Y-%m-%d %H:%M:%S} {level}{first}\n{indented(rest)}".rstrip()
        with suppress(OSError):  # Jobs go on firing when the terminal or the pipe has gone.
            if body := getattr(record, "body", None):
                self.call.tell(f"{line}\n{body}")
            else:
                warn(line)


@contextmanager
def _logging_to_terminal(call: Call) -> Iterator[None]:
    """Writes from a thread of its own, so that a stalled terminal holds up no timer."""
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler, listener = QueueHandler(records), QueueListener(records, _Terminal(call))
    log.addHandler(handler)
    log.setLevel(logging.WARNING if call.args.quiet else logging.INFO)
    listener.start()
    try:
        yield
    finally:
        log.removeHandler(handler)
        listener.stop()
