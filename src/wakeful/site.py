"""What the operations and the engine share: the home, its settings, the store and the clock."""

import logging
import os
from collections.abc import Mapping
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Protocol
from zlib import crc32
from zoneinfo import ZoneInfo

from wakeful import channels, journal
from wakeful.clock import Clock
from wakeful.config.settings import Home, Settings
from wakeful.core.grants import holds
from wakeful.core.jobs import COMMANDS, OWN_AGENT, Job, Spec
from wakeful.core.runners import outside_agent, unconfined
from wakeful.core.secrets import Masker
from wakeful.errors import Refused
from wakeful.job_secrets import JobSecrets
from wakeful.language import _, set_default
from wakeful.store import Store
from wakeful.store.store import Sequel
from wakeful.text import terms
from wakeful.timing import Hours, local_zone

ADDRESS_MARK = "web address"
"""Where the web server was last offered."""


class Process(Protocol):
    """What the program that holds a site can do for its jobs."""

    has_own_agent: bool

    def agent_fault(self, spec: Spec) -> str | None:
        """Why it could not give an `ask` job its agent, and what to do about it."""

    def node_id(self) -> str:
        """Its node, with which a job that is not durable ends."""


class Site:
    def __init__(
        self,
        home: Home,
        store: str | None,
        settings: Settings | None,
        clock: Clock,
        sequels: Mapping[str, Sequel],
        process: Process,
    ) -> None:
        if os.path.lexists(home.restoring):
            sentence = _(
                "A restore of {home} has not finished. Run `wakeful restore FILE` again, unless "
                "it is still running."
            )
            raise Refused(sentence.format(home=home.path))
        self.home = home
        self.process = process
        self.clock = clock
        self.embedded = store is not None
        """Whether a program brought a store of its own."""
        self._fixed = settings is not None
        self._fault: str | None = None
        try:
            self._settings = settings or home.settings()
        except Refused as error:
            if not (last_good := home.last_good_settings()):
                raise
            self._settings = last_good
            self._note_fault(error)
        set_default(self._settings.lang)
        self._read_in: object = None
        self.job_secrets = JobSecrets(home)
        self._passed: frozenset[tuple[str, str]] = frozenset()
        self._masker: tuple[Settings, object, Masker] | None = None
        journal.mask_with(self)
        self.store = Store(
            store or home.store_at(self._settings.store),
            default_channels=self.default_channels,
            exposure=self.exposure,
            lease=self._settings.lease_seconds,
            sequels=sequels,
            backups=home.backups,
        )

    @property
    def settings(self) -> Settings:
        """Follows the config file. While it is broken or missing, its last good settings stay."""
        self._follow_config()
        return self._settings

    def _follow_config(self) -> None:
        transaction = self.store.db.transaction
        if not self._fixed and (transaction is None or transaction is not self._read_in):
            self._read_in = transaction  # One look at the file serves a whole batch.
            before = self._settings
            try:
                self._settings, self._fault = self.home.settings(), None
            except Refused as error:
                self._note_fault(error)
            if self._settings is not before:
                set_default(self._settings.lang)

    @property
    def config_fault(self) -> str | None:
        """Why the settings in use are not those of the file as it stands."""
        self._follow_config()
        return self._fault and self.mask(self._fault)

    @property
    def config_place(self) -> str | None:
        """Tells the file that is followed here from those of other nodes."""
        import socket

        return None if self._fixed else f"{socket.gethostname()}:{self.home.config}"

    @property
    def tz(self) -> str:
        return self.settings.tz or self.local_zone

    def today(self) -> date:
        return self.clock.now().astimezone(ZoneInfo(self.tz)).date()

    def quiet_until(self, now: datetime) -> datetime | None:
        """The end of the quiet hours, if it is quiet now."""
        hours = Hours.parse(text) if (text := self.settings.quiet_hours) else None
        return hours.end_after(now, self.tz) if hours and hours.contains(now, self.tz) else None

    @property
    def channels(self) -> dict[str, str]:
        """Each channel's address. A connection has none, so a digest tells when it changes."""
        desktop = {channels.DESKTOP: channels.DESKTOP} if self._has_desktop else {}
        settings = self.settings
        bots = {
            name: str(crc32(repr(each).encode())) for name, each in settings.connections.items()
        }
        return desktop | settings.channels | bots

    def default_channels(self) -> tuple[str, ...]:
        if (chosen := self.settings.to) is not None:
            return chosen
        return (channels.DESKTOP,) if self._has_desktop and not self.embedded else ()

    @property
    def hidden(self) -> tuple[Path, ...]:
        """What no agent or sandboxed command may see."""
        return (self.home.path, *self.store.db.files)

    def exposure(self, job: Job) -> list[str]:
        """Where the job's reach differs from its grants, in its folder and on this machine."""
        spec = job.spec
        if spec.agent == OWN_AGENT or not (spec.ask or any(getattr(spec, key) for key in COMMANDS)):
            return []
        from wakeful.sharing import explained, sharing_among
        from wakeful.shell import write_withheld
        from wakeful.shell.repository import enclosing_checkout, history_shown

        confined = spec.ask or spec.sandbox or spec.model_wrote
        repository = confined and history_shown(Path(spec.workdir), self.hidden)
        lines = [terms.history_shown(str(repository))] if repository else []
        writes = holds(spec.allow, "write") and not holds(spec.allow, "host")
        if confined and writes and not unconfined(outside_agent(spec, self.settings.agent)):
            lines += filter(None, [write_withheld()])
        in_place = spec.model_writes and not spec.routine
        if in_place and enclosing_checkout(Path(spec.workdir), self.hidden):
            lines.append(terms.uncommitted())
        return [*lines, *explained(sharing_among(self.store, [job]))]

    def mask(self, text: str) -> str:
        settings, passed, made = self._settings, self._passed, self._masker
        if made is None or made[0] is not settings or made[1] is not passed:
            named = [(name, os.environ[name]) for name in settings.env if name in os.environ]
            variables = [*named, *passed, *self.job_secrets.each()]
            made = self._masker = settings, passed, Masker(settings.secrets, os.environ, variables)
        return made[2](text)

    def mask_too(self, variables: Mapping[str, str]) -> None:
        """Masks these values from now on, because a command is about to be given them."""
        if not self._passed.issuperset(variables.items()):
            self._passed = self._passed.union(variables.items())

    def _note_fault(self, error: Refused) -> None:
        if str(error) != self._fault:
            logging.getLogger("wakeful").error("%s The last settings that worked stay.", error)
        self._fault = str(error)

    @cached_property
    def local_zone(self) -> str:
        return local_zone()

    @cached_property
    def _has_desktop(self) -> bool:
        return channels.has_desktop()
