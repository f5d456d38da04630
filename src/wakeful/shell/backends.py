"""The kinds of sandbox, and what each cannot do."""

from typing import NamedTuple

from wakeful.language import N_


class Backend(NamedTuple):
    name: str
    platform: str
    prefix: str
    """Opens what it prints when it cannot confine a command."""
    advice: str
    """For when it does not work."""
    no_write: str | None = None
    """Why commands do not get `write`, if they do not."""


BUBBLEWRAP = Backend(
    "bubblewrap",
    "linux",
    "bwrap: ",
    N_(
        "Install it with `sudo apt install bubblewrap`, or with dnf or pacman. It needs user "
        "namespaces, which most containers forbid. On Ubuntu, AppArmor withholds them: install "
        "`apparmor-profiles` and load its `bwrap-userns-restrict` profile. Elsewhere, check "
        "`sysctl user.max_user_namespaces`."
    ),
)
LANDLOCK = Backend(
    "Landlock",
    "linux",
    "landlock: ",
    N_("It needs Linux 5.14 or later on x86-64 or ARM64, with Landlock turned on."),
    N_("Landlock cannot protect `.git` and other files inside a folder that may be written."),
)
SEATBELT = Backend(
    "Seatbelt",
    "darwin",
    "sandbox-exec: ",
    N_("It cannot start inside another sandbox."),
    N_("Seatbelt cannot end all that a command leaves running, which could go on writing."),
)

BACKENDS = (BUBBLEWRAP, LANDLOCK, SEATBELT)
"""In the order of choice."""
