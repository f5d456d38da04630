"""The doctor: looks at each thing that unattended work depends on, and gives the fix."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from wakeful import channels, shell
from wakeful.core.jobs import Spec
from wakeful.core.messages import INWARD
from wakeful.core.needs import PERSON, describe_need, lane_of
from wakeful.errors import WakefulError
from wakeful.operations.channelling import Channelling
from wakeful.operations.receipts import START_A_NODE
from wakeful.operations.spending import Usage
from wakeful.timing import format_instant, format_relative


class Finding(Struct):
    subject: str
    level: Literal["ok", "note", "fault"]
    text: str
    fix: str | None = None


class Checking(Channelling, Usage):
    def doctor(self, *, send: bool = False) -> list[Finding]:
        """Nothing leaves the machine, unless `send` asks for a test message on each channel."""
        findings: list[Finding] = []
        checks = {
            "config": self._config(),
            "zone": self._zone(),
            "store": self._store(),
            "nodes": self._nodes(),
            "model": self._model(),
            "sandbox": self._sandbox(),
            "channels": self._channels(send),
        }
        for subject, check in checks.items():
            try:
                findings += check
            except WakefulError as error:
                findings.append(Finding(subject, "fault", str(error)))
        return findings

    def _config(self) -> Iterator[Finding]:
        config = self.site.home.config
        self.site.home.settings()
        yield Finding("config", "ok", f"{config}{'' if config.exists() else ' (not written yet)'}")

    def _zone(self) -> Iterator[Finding]:
        tz, now = self.site.tz, self.clock.now()
        minute = now.replace(second=0, microsecond=0)
        text = f"{tz}, where it is {format_instant(minute, tz, now=now)}"
        if self.settings.tz is None and tz in ("UTC", "Etc/UTC"):
            fix = 'If you live elsewhere, add a line such as tz = "Asia/Shanghai" to the config.'
            yield Finding("zone", "note", text, fix)
        else:
            yield Finding("zone", "ok", text)

    def _store(self) -> Iterator[Finding]:
        self.store.db.check()
        yield Finding("store", "ok", self.store.db.name)

    def _nodes(self) -> Iterator[Finding]:
        store, now = self.store, self.clock.now()
        nodes = [node for node in store.nodes.alive().values() if node.fires]
        for node in nodes:
            since = format_relative(node.started, now)
            yield Finding(
                "nodes", "ok", f"{node.role} (pid {node.pid} on {node.host}), started {since}"
            )
        needs = [need for need in store.claiming.queued_needs() if lane_of(need) != PERSON]
        if not nodes:
            waiting = needs or self.store.jobs.count(["active"], search=None, at_most=1)
            text = "Nothing is running, so no job fires."
            yield Finding("nodes", "fault" if waiting else "note", text, START_A_NODE)
            return
        for need in needs:
            if not any(need in node.needs for node in nodes):
                text = f"Runs are waiting for a node {describe_need(need)}."
                yield Finding("nodes", "fault", text, "Start `wakeful serve` where that is so.")

    def _model(self) -> Iterator[Finding]:
        settings = self.settings
        chosen = settings.agent or settings.model
        if fault := self.agent_fault(Spec(when="now", tz="UTC", workdir=".", ask="?")):
            yield Finding("model", "fault" if chosen else "note", "No ask job can run here.", fault)
        else:
            yield Finding("model", "ok", f"{chosen or 'an agent of this program'} (not called)")
        if limit := self.daily_limit_reached():
            fix = f"Wait until midnight, or raise it in {self.site.home.config}"
            yield Finding("model", "fault", f"Today's budget is spent ({limit}).", fix)

    def _sandbox(self) -> Iterator[Finding]:
        if fault := shell.sandbox_fault():
            yield Finding("sandbox", "note", "An agent can run only the commands you allow.", fault)
        else:
            yield Finding("sandbox", "ok", "bubblewrap works")

    def _channels(self, send: bool) -> Iterator[Finding]:
        addresses, defaults = self.site.channels, self.site.default_channels()
        for name, address in addresses.items():
            try:
                channels.check_address(address)
                if send:
                    self.test_channel(name)
            except WakefulError as error:
                yield Finding("channels", "fault", f"{name}: {error}", _mend(name))
            else:
                sent = "; a test message went out" if send else ""
                yield Finding(
                    "channels", "ok", f"{name}: {channels.describe_address(address)}{sent}"
                )
        for name in defaults:
            if name not in (*addresses, *INWARD):
                text = f'`to` names "{name}", which is not a channel here.'
                yield Finding("channels", "fault", text, f"wakeful channel add {name} URL")
        troubles = {d.channel: d for d in reversed(self.store.outbox.troubled(limit=100))}
        for name, delivery in troubles.items():
            how = "refused a message" if delivery.state == "failed" else "is failing"
            yield Finding("channels", "fault", f"{name} {how}: {delivery.error}", _mend(name))
        if not defaults:
            text = "No channel is the default, so results and alerts reach only the inbox."
            yield Finding("channels", "note", text, "wakeful channel add NAME URL --default")


def _mend(name: str) -> str:
    return (
        f"`wakeful channel test {name}` tries again; `wakeful channel add {name} URL` replaces it."
    )
