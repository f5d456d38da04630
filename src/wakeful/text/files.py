"""Names a message's files."""

from collections.abc import Callable

from wakeful.core.messages import Extras
from wakeful.language import _


def file_lines(extras: Extras, exists: Callable[[str], bool] = bool) -> list[str]:
    missing = _("File: {path} (not found on the computer that sent this message)")
    return [
        *(
            (_("File: {path}") if exists(path) else missing).format(path=path)
            for path in extras.files
        ),
        *(_("File to send once confirmed: {path}").format(path=path) for path in extras.held),
    ]


def with_files(text: str, extras: Extras) -> str:
    return "\n".join([text, *file_lines(extras)])
