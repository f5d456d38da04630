"""A channel that is reached through an Apprise plugin."""

import re
import threading
import warnings
from concurrent.futures import Future, wait
from typing import Any

from apprise import NotifyFormat

from wakeful.channels.failure import SendFailed
from wakeful.channels.mail import send_mail
from wakeful.channels.pace import Pace
from wakeful.channels.pasted import without_secrets
from wakeful.channels.plugins import load_plugin
from wakeful.channels.services import service_of
from wakeful.channels.wire import Exchange, muted

DEADLINE = 60.0
"""For a whole send. Socket timeouts do not cover a name lookup, or a reply that trickles in."""


class Remote:
    def __init__(self, address: str) -> None:
        self._address = address
        self._turn = threading.Lock()
        with muted():
            self._plugin = self._load()
            self._service = service_of(self._plugin)
        self._pace = Pace(*self._service.pace)
        self.layout = self._service.layout
        self.description = f"{self._service.name} {self._service.target}".strip()

    def send(self, title: str, body: str) -> None:
        exchange = Exchange(self._service, self._address)
        outcome: Future[bool] = Future()
        with self._turn:
            work = (self._plugin, title, body, exchange, outcome)
            threading.Thread(target=self._deliver, args=work, daemon=True).start()
            if not wait([outcome], DEADLINE).done:
                late = f"{self._service.name} did not finish in time. The message may have arrived."
                failure = exchange.stop(SendFailed(late, uncertain=True))
                # The abandoned thread still has the old one.
                with muted():
                    self._plugin = self._load()
                raise failure
        if outcome.exception() or exchange.stopped or not outcome.result():
            raise self._failure(exchange, outcome.exception()) from None

    def _load(self) -> Any:
        plugin = load_plugin(self._address)
        # Apprise's throttle allows no burst, and can sleep for as long as a server tells it to.
        plugin.throttle = lambda *_, **__: self._pace.wait()
        if not plugin.verify_certificate:
            host = re.escape(str(plugin.host))
            warnings.filterwarnings("ignore", f"Unverified HTTPS request .* host '{host}'")
        return plugin

    def _deliver(
        self, plugin: Any, title: str, body: str, exchange: Exchange, outcome: Future[bool]
    ) -> None:
        exchange.watch()
        try:
            with muted():
                if self._service.name == "Mail":
                    send_mail(plugin, self._address, title, body)
                    outcome.set_result(True)
                else:
                    # Not `notify`, which would convert, trim and cut what is already laid out.
                    form = plugin.resolve_format(NotifyFormat.TEXT)
                    laid_out = {"body_format": form, "body_passthrough": False}
                    outcome.set_result(plugin.send(body=body, title=title, **laid_out))
        except Exception as error:
            outcome.set_exception(error)

    def _failure(self, exchange: Exchange, error: BaseException | None) -> SendFailed:
        failure = error if isinstance(error, SendFailed) else exchange.failure
        if failure is None:
            said = without_secrets(f"{type(error).__name__}: {error}", self._address)
            reason = f" ({said})" if error else ""
            return SendFailed(
                f"{self._service.name} did not confirm the message{reason}.",
                uncertain=exchange.accepted > 0,
            )
        if exchange.accepted and len(self._plugin) > 1:
            # Some of the address's targets have it.
            failure.uncertain = True
        return failure
