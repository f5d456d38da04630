"""Keeps `wakeful serve` running: a systemd user unit on Linux, a launchd agent on macOS."""

import os
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from wakeful.api import Wakeful
from wakeful.config.documents import write_privately
from wakeful.config.settings import Home
from wakeful.core.grants import subjects
from wakeful.core.runners import LOGIN_VARIABLES, NETWORK_VARIABLES
from wakeful.errors import Refused, WakefulError
from wakeful.language import LOCALE_VARIABLES, _

_NEEDED = "|".join(
    [
        r"PATH|TZ|LANG|LANGUAGE|LC_\w+|DISPLAY|WAYLAND_DISPLAY|XDG_(CACHE|CONFIG|DATA|STATE)_HOME",
        r"SSL_CERT_\w+|REQUESTS_CA_BUNDLE|OLLAMA_HOST|WAKEFUL_\w+|\w+_API_KEY|\w+_BASE_URL",
        "AZURE_OPENAI_ENDPOINT",
        NETWORK_VARIABLES,
        *LOGIN_VARIABLES.values(),
    ]
)
"""A service starts with next to no environment, so these are copied from the installing shell."""
STOP_SECONDS = 30
"""launchd gives a program 20 seconds to stop, and then kills it."""


class Service(ABC):
    file: Path

    def __init__(self, home: Home) -> None:
        self.home = home
        # -P: the folder that the service starts in must not supply modules.
        self.command = [sys.executable, "-P", "-m", "wakeful", "serve"]

    @property
    def installed(self) -> bool:
        return self.file.exists()

    @abstractmethod
    def install(self) -> list[str]:
        """Starts it now and at every boot or login. Returns what the person should know."""

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def running(self) -> bool: ...

    @property
    @abstractmethod
    def logs(self) -> str:
        """The command that shows its log."""

    @cached_property
    def _named(self) -> set[str]:
        """The variables that the config's `env` and the jobs' grants name."""
        with closing(Wakeful(home=self.home.path)) as wake:
            grants = [grant for job in wake.each_job() for grant in job.spec.allow]
        return {*wake.settings.env, *subjects(tuple(grants), "env")}

    def _unset(self) -> list[str]:
        sentence = _(
            "{name} is not set in this shell, so jobs will not get it. Set it, and install again."
        )
        return [sentence.format(name=name) for name in sorted(self._named - os.environ.keys())]

    def _environment(self) -> dict[str, str]:
        from wakeful.agent.outside import codex

        named = set(self._named)
        with suppress(Refused):  # A broken config of Codex's is reported by the job that uses it.
            named |= codex.provider_variables()
        copied = {k: v for k, v in os.environ.items() if k in named or re.fullmatch(_NEEDED, k)}
        # Blank unless this shell has them, or the service manager's would choose the language.
        locale = dict.fromkeys(LOCALE_VARIABLES, "")
        return locale | copied | {"WAKEFUL_HOME": str(self.home.create())}

    def _write(self, text: str) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        write_privately(self.file, text)


class Systemd(Service):
    UNIT = "wakeful.service"
    logs = "journalctl --user -u wakeful"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / self.UNIT
        self.environment_file = home.path / "service.env"

    def install(self) -> list[str]:
        _require("systemctl", "--user", "show-environment")
        variables = (f"{k}={_quoted(v, '$`')}\n" for k, v in self._environment().items())
        write_privately(self.environment_file, "".join(variables))
        self._write(self._unit())
        _require("systemctl", "--user", "daemon-reload")
        _require("systemctl", "--user", "enable", self.UNIT)
        _require("systemctl", "--user", "restart", self.UNIT)
        if _run("loginctl", "--no-ask-password", "enable-linger").returncode:
            life = _("It stops when you log out, until you run: sudo loginctl enable-linger $USER")
        else:
            life = _("It keeps running when you log out, and starts at boot.")
        return [life, *self._unset()]

    def uninstall(self) -> None:
        _require("systemctl", "--user", "disable", "--now", self.UNIT)
        self.file.unlink(missing_ok=True)
        self.environment_file.unlink(missing_ok=True)
        _require("systemctl", "--user", "daemon-reload")

    def running(self) -> bool:
        return not _run("systemctl", "--user", "is-active", "--quiet", self.UNIT).returncode

    def _unit(self) -> str:
        lines = [
            "[Unit]",
            "Description=wakeful: runs scheduled jobs",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, self.command))}",
            f"EnvironmentFile={self.environment_file}",
            "Restart=always",
            "RestartSec=5",
            "# The node ends its commands itself, and records how each ended.",
            "KillMode=mixed",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines).replace("%", "%%") + "\n"


class Launchd(Service):
    LABEL = "wakeful.serve"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"
        self._log = home.path / "serve.log"
        self._domain = f"gui/{os.getuid()}"  # type: ignore[attr-defined, unused-ignore]
        self._target = f"{self._domain}/{self.LABEL}"

    @property
    def logs(self) -> str:
        return f"tail '{self._log}'"

    def install(self) -> list[str]:
        import plistlib

        agent = {
            "Label": self.LABEL,
            # launchd does not rotate a log, so only warnings go there.
            "ProgramArguments": [*self.command, "--quiet"],
            "EnvironmentVariables": self._environment(),
            "RunAtLoad": True,
            "KeepAlive": True,
            "StandardErrorPath": str(self._log),
        }
        self._write(plistlib.dumps(agent).decode())
        self._stop()
        _require("launchctl", "bootstrap", self._domain, str(self.file))
        return [_("It starts whenever you log in."), *self._unset()]

    def uninstall(self) -> None:
        self._stop()
        self.file.unlink(missing_ok=True)

    def running(self) -> bool:
        """One that keeps crashing stays loaded, in the state "spawn scheduled"."""
        return "\n\tstate = running\n" in _run("launchctl", "print", self._target).stdout

    def _unloaded(self) -> bool:
        return bool(_run("launchctl", "print", self._target).returncode)

    def _stop(self) -> None:
        """`bootout` returns before the program has ended, and until then `bootstrap` fails."""
        if self._unloaded():
            return
        _run("launchctl", "bootout", self._target)  # It fails if a stop is under way already.
        if not _comes_true(self._unloaded, STOP_SECONDS):
            sentence = _("The service has not stopped after {seconds} seconds. Try again.")
            raise WakefulError(sentence.format(seconds=STOP_SECONDS))


def system_service(home: Home) -> Service | None:
    """None where there is no service manager that wakeful knows."""
    if sys.platform == "darwin":
        return Launchd(home)
    # The folder is there only where systemd is what runs the machine, not merely installed.
    return Systemd(home) if Path("/run/systemd/system").is_dir() else None


def _quoted(text: str, also: str = "") -> str:
    escaped = "".join(f"\\{each}" if each in f'\\"{also}' else each for each in text)
    return f'"{escaped}"'


def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return met


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def _require(*command: str) -> None:
    if (done := _run(*command)).returncode:
        fault = done.stderr.strip() or _("exit status {status}").format(status=done.returncode)
        sentence = _(
            "`{command}` failed: {fault}\nWhere there is no user service manager, have something "
            "else keep `wakeful serve` up."
        )
        raise WakefulError(sentence.format(command=" ".join(command), fault=fault))
