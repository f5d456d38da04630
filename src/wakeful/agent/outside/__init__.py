"""Other agent programs as the runners of jobs: three presets, and any command."""

import os
import shutil
from pathlib import Path

from wakeful.config.documents import suggest
from wakeful.config.settings import Settings
from wakeful.core.runners import PRESETS
from wakeful.language import _


def command_of(settings: Settings, name: str) -> list[str]:
    """For a preset, the config may say how its program is started."""
    return settings.agents[name].argv if name in settings.agents else [name]


def installed(settings: Settings) -> list[str]:
    return [name for name in PRESETS if not fault(settings, name)]


def described(name: str) -> str:
    """A preset, and what pays for it."""
    if name == "gemini":
        return _("Gemini CLI, with an API key or Vertex AI (personal Google logins have ended)")
    return _("{program}, with its own login and no API key").format(program=PRESETS[name])


def fault(settings: Settings, name: str, workdir: str = ".") -> str | None:
    """Why the agent cannot be started here, and what to do."""
    if name not in (known := list(dict.fromkeys((*PRESETS, *settings.agents)))):
        return _(
            'There is no agent "{name}".{hint} Choose from {known}, or add '
            "[agents.{name}] with a command to the config."
        ).format(name=name, hint=suggest(name.lower(), known), known=", ".join(known))
    program = command_of(settings, name)[0]
    if shutil.which(Path(workdir, program) if os.sep in program else program):
        return None
    return _(
        'The agent "{name}" needs the program `{program}`, which was not found. '
        "Install it, or give its full path as the command under [agents.{name}] "
        "in the config."
    ).format(name=name, program=program)
