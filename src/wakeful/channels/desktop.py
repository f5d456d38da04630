"""Whether this computer has a desktop, and which program shows notifications on it."""

import os
import sys
from pathlib import Path

DESKTOP = "desktop"

_NOTIFIERS = {"darwin": ["osascript"], "win32": ["powershell"]}
_BUS_NOTIFIERS = ["notify-send", "gdbus"]


def has_desktop() -> bool:
    """Whether a notification can be shown here with no set-up. Starts no process."""
    return (sys.platform in _NOTIFIERS or _has_session()) and notifier() is not None


def notifier() -> str | None:
    import shutil  # Slow to load, and a computer with no desktop never gets here.

    return next(filter(shutil.which, _NOTIFIERS.get(sys.platform, _BUS_NOTIFIERS)), None)


def _has_session() -> bool:
    """A server reached by SSH has a bus and a notifier too, but nothing to draw on."""
    env = os.environ
    screen = env.get("WAYLAND_DISPLAY") or env.get("DISPLAY", "").startswith(":")
    runtime = env.get("XDG_RUNTIME_DIR")
    bus = env.get("DBUS_SESSION_BUS_ADDRESS") or (runtime and Path(runtime, "bus").exists())
    return bool(screen and bus)
