"""How Windows starts a program that was found on the PATH."""

import re
from collections.abc import Sequence

from wakeful.errors import Refused
from wakeful.language import _

_READ_BY_CMD = re.compile(r"[&|<>^%!\r\n]")


def started_as(path: str, arguments: Sequence[str]) -> list[str]:
    """By its bare name Windows finds only an `.exe`, and npm installs `claude.cmd`.

    cmd.exe reads the arguments of such a file, and would take some characters for commands.
    """
    argv = [path, *arguments]
    if path.lower().endswith((".cmd", ".bat")) and (sign := _READ_BY_CMD.search("".join(argv))):
        sentence = _(
            "{program} is a batch file, so {sign} cannot be passed to it safely. "
            "Remove that, or name the program that the batch file starts."
        )
        raise Refused(sentence.format(program=path, sign=repr(sign[0])))
    return argv
