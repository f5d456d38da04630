"""The home folder, and the settings in its `config.toml`."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from wakeful.config.documents import (
    change_toml,
    check_keys,
    convert,
    parse_toml,
    plain_key,
    read_text,
    read_toml,
    suggest,
    write_privately,
)
from wakeful.core.chats import Connection
from wakeful.errors import Refused
from wakeful.language import _, known, languages
from wakeful.timing import Hours, check_calendar, check_zone
from wakeful.timing.display import listed

Count = Annotated[int, Meta(gt=0)]
Money = Annotated[float, Meta(gt=0)]


class Program(Struct, frozen=True, forbid_unknown_fields=True):
    """An outside agent program."""

    command: Annotated[tuple[str, ...], Meta(min_length=1)]

    @property
    def argv(self) -> list[str]:
        return _argv(self.command)


class ModelFacts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What wakeful cannot look up about a model."""

    input_usd: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    """For a million tokens."""
    output_usd: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    context_tokens: Annotated[int, Meta(ge=1024)] | None = None
    """What the model can hold: a request and its answer together."""
    output_tokens: Annotated[int, Meta(ge=128)] | None = None
    """The most for one answer, thinking included."""
    base_url: str | None = None
    api_key: str | None = None
    api: Literal["chat", "responses"] | None = None

    def __post_init__(self) -> None:
        if (self.input_usd is None) != (self.output_usd is None):
            raise ValueError(_("Give both input_usd and output_usd, or neither"))
        if self.context_tokens and (self.output_tokens or 0) >= self.context_tokens:
            raise ValueError(_("Make output_tokens less than context_tokens, which includes it"))


class McpServer(Struct, frozen=True, forbid_unknown_fields=True):
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if bool(self.command or self.env) == bool(self.url or self.headers) or not (
            self.command or re.match("https?://", self.url or "")
        ):
            raise ValueError(
                _("Give either a command, with any env, or an http url, with any headers")
            )

    @property
    def argv(self) -> list[str]:
        return _argv(self.command)


Command = str | tuple[str, ...]
"""A line for the shell, or a program and its arguments."""


class Login(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    WAYS: ClassVar[tuple[str, ...]] = ("password", "password_command")

    user: Annotated[str, Meta(min_length=1)]
    password: str | None = None
    password_command: Command = ()
    """Prints the password on its first line."""

    def __post_init__(self) -> None:
        if sum(bool(getattr(self, way)) for way in self.WAYS) != 1:
            raise ValueError(_("Give exactly one of {keys}").format(keys=listed(self.WAYS)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.user}>"


class Mailbox(Login, frozen=True, kw_only=True):
    WAYS: ClassVar[tuple[str, ...]] = (*Login.WAYS, "token_command")

    host: str
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    security: Literal["tls", "starttls", "none"] | None = None
    ca_file: str | None = None
    folder: Annotated[str, Meta(min_length=1)] = "INBOX"
    token_command: Command = ()
    """Prints an OAuth 2 access token on its first line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        host, _port, security = self.route
        if security == "none" and not _is_loopback(host):
            raise ValueError(_('Only a server on this machine may have security = "none"'))

    @property
    def route(self) -> tuple[str, int, str]:
        """The host, the port and the security, each as given or as follows from the others."""
        address = f"[{self.host}]" if re.fullmatch(r"(\w*:){2,}\w+", self.host) else self.host
        found = re.fullmatch(r"(?:\[([\w:.]+)\]|([\w.-]+))(?::([1-9]\d{0,4}))?", address)
        if not found or int(found[3] or 0) > 65535:
            raise ValueError(
                _('The host must be like "imap.example.org" or "imap.example.org:993"')
            )
        host, port = found[1] or found[2], int(found[3] or self.port or 0)
        if self.port not in (None, port):
            raise ValueError(_("The host names one port, and port names another"))
        port = port or (993 if self.security in (None, "tls") else 143)
        if port != 993 and _is_loopback(host) and not self.ca_file:
            return host, port, self.security or "none"
        return host, port, self.security or ("starttls" if port == 143 else "tls")


def _is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class CalendarServer(Login, frozen=True, kw_only=True):
    url: Annotated[str, Meta(pattern="^https?://")]


def _argv(command: tuple[str, ...]) -> list[str]:
    return [os.path.expanduser(command[0]), *command[1:]]  # noqa: PTH111 (a Path drops "./")


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lang: str | None = None
    tz: str | None = None
    calendar: str | None = None
    store: str | None = None

    model: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    context_tokens: Count = 32_000
    """A conversation is compacted before its requests pass this size."""
    fallback_models: tuple[str, ...] = ()
    models: dict[str, ModelFacts] = {}
    agent: str | None = None
    agents: dict[str, Program] = {}
    mcp: dict[str, McpServer] = {}
    concurrency: Count = 4

    mail: dict[str, Mailbox] = {}
    caldav: dict[str, CalendarServer] = {}

    to: tuple[str, ...] | None = None
    quiet_hours: str | None = None
    channels: dict[str, str] = {}
    connections: dict[str, Connection] = {}
    """The channels that are bots in a chat app."""
    ping_url: Annotated[str, Meta(pattern="^https?://")] | None = None
    """Called each minute while wakeful can work, so that an outside monitor notices silence."""

    daily_tokens: Count = 5_000_000
    daily_usd: Money = 5.0
    max_tokens: Count = 500_000
    max_usd: Money = 1.0
    max_requests: Count = 50

    env: tuple[str, ...] = ()
    """Variables of the node that a person's own commands get. A model's get only tool settings."""
    readable: tuple[str, ...] = ()
    """Paths in the user's home that the sandbox shows."""
    labels: tuple[str, ...] = ()
    lease_seconds: Annotated[float, Meta(ge=1, le=3600)] | None = None
    """On PostgreSQL, how long a silent node keeps its work."""

    keep_days: Count = 90
    keep_runs: Count = 1000

    def daily_limit_reached(self, tokens: int, usd: float) -> str | None:
        """The setting that a day with this much spent has reached, if any."""
        if tokens >= self.daily_tokens:
            return f"daily_tokens = {self.daily_tokens:,}"
        return f"daily_usd = {self.daily_usd:g}" if usd >= self.daily_usd else None

    def mcp_server(self, name: str) -> McpServer:
        if name not in self.mcp:
            sentence = _(
                'There is no MCP server "{name}".{hint} A person adds one to the config as '
                "[mcp.{name}], with a command or a url."
            )
            raise Refused(sentence.format(name=name, hint=suggest(name.lower(), self.mcp)))
        return self.mcp[name]

    @property
    def secrets(self) -> list[str]:
        """The key, addresses, env and headers, and the tokens in them: long words with a digit."""
        values = [*self.channels.values(), self.ping_url or ""]
        for connection in self.connections.values():
            values += [connection.token, connection.app_token or ""]
        values += [login.password or "" for login in (*self.mail.values(), *self.caldav.values())]
        values += [facts.api_key or "" for facts in self.models.values()]
        for server in self.mcp.values():
            values += [server.url or "", *server.env.values(), *server.headers.values()]
            values += [value.rpartition(" ")[2] for value in server.headers.values()]
        words = re.findall(r"[\w-]{16,}", " ".join(values))
        return [self.api_key or "", *values, *(w for w in words if re.search(r"\d", w))]


_LISTS = ("fallback_models", "to", "env", "readable", "labels")
_TABLES = ("agents", "caldav", "channels", "connections", "mail", "mcp", "models")


class Home:
    """One folder for each user, private to that user."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("WAKEFUL_HOME") or _conventional_home())
        self.path = self.path.expanduser().absolute()
        self.config = self.path / "config.toml"
        self.last_good = self.path / "config.last-good.toml"
        """A copy of the config as it last worked, for when it is broken or missing."""
        self.backups = self.path / "backups"
        self.restoring = self.path / "restoring"
        """Is there from a restore's first change to its last."""
        self._config_name = str(self.config)
        self._loaded: tuple[object, Settings] | None = None

    def create(self) -> Path:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if sys.platform != "win32" and self.path.stat().st_mode & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            sentence = _("Cannot use {path} as wakeful's home: {error}.")
            raise Refused(sentence.format(path=self.path, error=error.strerror)) from None
        return self.path

    def store_at(self, setting: str | None) -> str:
        """The URL or the path that the `store` setting means."""
        location = setting or "wakeful.db"
        return location if "://" in location else str(self.create() / Path(location).expanduser())

    def store_in_use(self) -> str:
        """Where the home's store is, even while the config is broken."""
        try:
            settings: Settings | None = self.settings()
        except Refused:
            settings = self.last_good_settings()
        return self.store_at(settings.store if settings else os.environ.get("WAKEFUL_STORE"))

    def settings(self) -> Settings:
        """The settings as they stand. The file is read again whenever it has changed."""
        try:
            status = os.stat(self._config_name)  # noqa: PTH116 (every operation looks)
            stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        except OSError:
            stamp = None
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = stamp, self._read(read_text(self.config) if stamp else "")
        return self._loaded[1]

    def language(self) -> str | None:
        """The setting alone. Help and errors need it even while the config is broken."""
        for path in (self.config, self.last_good):
            with suppress(Refused, OSError):
                written = {plain_key(key): value for key, value in read_toml(path).items()}
                return os.environ.get("WAKEFUL_LANG") or str(written.get("lang") or "")
        return os.environ.get("WAKEFUL_LANG")

    def last_good_settings(self) -> Settings | None:
        with suppress(Refused):
            return _checked(read_toml(self.last_good), str(self.last_good), os.environ)
        return None

    def _read(self, text: str) -> Settings:
        kept = read_text(self.last_good) if self.last_good.exists() else ""
        if kept.strip() and not text.strip():
            fault = _("{path} is empty.") if self.config.exists() else _("{path} is missing.")
            sentence = _(
                " Put it back, or copy {name} there. To use the defaults, delete that copy."
            )
            fix = sentence.format(name=self.last_good.name)
            raise Refused(fault.format(path=self.config) + fix)
        table = parse_toml(text, self.config) if text else {}  # Spares loading the parser.
        settings = _checked(table, str(self.config), os.environ)
        if text != kept:
            with suppress(Refused):  # A home that cannot be written still has its settings.
                write_privately(self.last_good, text)
        return settings

    def configure(self, changes: Mapping[str, Any], *, table: str | None = None) -> None:
        """Sets keys in the file, or removes those given as None. Comments stay."""
        self.settings()
        within = (table,) if table else ()
        text = self.changed({(*within, name): value for name, value in changes.items()})
        self.check(text)
        self.save(text)

    def text(self) -> str:
        """What the file says. If it is missing or empty, what it said when it last worked."""
        texts = (read_text(path) for path in (self.config, self.last_good) if path.exists())
        return next((text for text in texts if text.strip()), "")

    def changed(self, changes: Mapping[tuple[str, ...], Any]) -> str:
        """The text with these changes. A key is the names of its tables and then its own."""
        return change_toml(self.text(), changes, self.config)

    def check(self, text: str, *, only: str | None = None) -> Settings:
        """The settings that a text gives, or those of one of its keys, with no variable applied."""
        table = parse_toml(text, self.config)
        chosen = {key: value for key, value in table.items() if only in (None, plain_key(key))}
        return _checked(chosen, str(self.config), {})

    def save(self, text: str) -> None:
        self.create()
        write_privately(self.config, text)
        try:
            self.check(text)
        except Refused:  # It is being mended, one key at a time.
            return
        write_privately(self.last_good, text)


def variable_of(key: str) -> str:
    """The variable that overrides a key of the file."""
    return f"WAKEFUL_{key.upper()}"


def _conventional_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("wakeful", appauthor=False)


def _checked(table: dict[str, Any], place: str, environ: Mapping[str, str]) -> Settings:
    values = check_keys(table, Settings.__struct_fields__, place)
    for key in Settings.__struct_fields__:
        if text := environ.get(variable := variable_of(key)):
            values[key] = _from_variable(variable, text) if key in _TABLES else text
            place = _("{place}, or {variable}").format(place=place, variable=variable)
    for key in _LISTS:
        if isinstance(text := values.get(key), str):
            values[key] = [word.strip() for word in text.split(",") if word.strip()]
    for key, kind in (("mail", Mailbox), ("caldav", CalendarServer), ("models", ModelFacts)):
        if isinstance(accounts := values.get(key), dict):
            for name, account in accounts.items():  # One by one, so that an error names it.
                convert(account, kind, f"{place}: [{key}.{name}]")
    settings = convert(
        {key: value for key, value in values.items() if value != ""}, Settings, place
    )
    try:
        for name, address in settings.channels.items():
            if name in Settings.__struct_fields__ and "://" not in address:
                sentence = _("{name} is under [channels]. Move it above the first [table].")
                raise Refused(sentence.format(name=name))
        if settings.lang and not known(settings.lang):
            sentence = _('lang must be one of {codes}, not "{given}".')
            raise Refused(sentence.format(codes=", ".join(languages()), given=settings.lang[:50]))
        if settings.quiet_hours:
            Hours.parse(settings.quiet_hours)
        return msgspec.structs.replace(
            settings,
            tz=settings.tz and check_zone(settings.tz),
            calendar=settings.calendar and check_calendar(settings.calendar),
        )
    except Refused as error:
        raise Refused(f"{place}: {error}") from None


def _from_variable(variable: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        sentence = _('{variable} must be a JSON object, such as {{"name": …}}.')
        raise Refused(sentence.format(variable=variable)) from None
