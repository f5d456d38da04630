"""Which sandbox works here, and what to tell a person about it.

Even `wakeful list` loads this module, so its slower imports wait until they are needed.
"""

import sys
from functools import cache

from wakeful.language import _, joined
from wakeful.shell.backends import BACKENDS, Backend


def chosen_backend() -> Backend | None:
    """The first that passes its canaries. Blocks the first time."""
    return next((backend for backend in _candidates() if not _fault(backend)), None)


def sandbox_fault() -> str | None:
    """None if a sandbox works here, otherwise why not and what to do."""
    if chosen_backend():
        return None
    why = passed_over() or _("The sandbox needs Linux or macOS.")
    return f"{why} " + _("Commands then need the grant `command:TEXT` or `host`.")


def write_withheld() -> str | None:
    """Says so, and why, if there is a sandbox whose commands do not get `write`."""
    if not (backend := chosen_backend()) or not backend.no_write:
        return None
    return _(
        "On this machine `write` covers only the file tools, and a command that changes files "
        "needs the grant `command:TEXT` or `host`. {reason}"
    ).format(reason=_(backend.no_write))


def passed_over() -> str | None:
    """What is wrong with each back end that would have been preferred, and how to mend it."""
    sentences = []
    for backend in _candidates():
        if not (fault := _fault(backend)):
            break
        sentences += [_(fault[0]).format(name=backend.name, detail=fault[1]), _(backend.advice)]
    return joined(sentences) or None


def _candidates() -> list[Backend]:
    return [backend for backend in BACKENDS if backend.platform == sys.platform]


@cache
def _fault(backend: Backend) -> tuple[str, str] | None:
    """Each process tries for itself: a service may be refused what a terminal is allowed."""
    from wakeful.shell.canaries import fault_of

    return fault_of(backend)
