"""Opens a file in the person's editor."""

import os
import shlex
import subprocess
from pathlib import Path

from wakeful.errors import Refused
from wakeful.language import _


def chosen_editor() -> str | None:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR")


def open_in_editor(path: Path) -> None:
    """Returns once the editor has ended well."""
    editor = chosen_editor() or ("notepad" if os.name == "nt" else "vi")
    try:
        status = subprocess.call([*shlex.split(editor, posix=os.name != "nt"), str(path)])
    except (OSError, ValueError) as error:
        failure = _("Cannot start the editor {editor}: {error}")
        raise Refused(failure.format(editor=editor, error=error)) from None
    if status:
        raise Refused(_("The editor ended with exit status {status}.").format(status=status))
