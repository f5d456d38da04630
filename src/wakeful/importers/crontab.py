"""A crontab: a person's own, or the system's with its column of users."""

import getpass
import re
import shlex
from collections import Counter
from pathlib import Path

from wakeful.importers.foreign import NO_TIMEOUT, Foreign, Found, is_secret, kept_private, needing
from wakeful.language import _

TOOL = "cron"

_VARIABLE = re.compile(r"([A-Za-z_]\w*)\s*=\s*(.*)", re.ASCII)
_ENTRY = re.compile(r"(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.+)")
_ASSIGNMENT = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""  # What is quoted assigns nothing.
    r"""|(?<![^\s;&|(])([A-Za-z_]\w*)=((?:'[^']*'|"[^"$`\\]*"|[^\s'"$`\\;&|()<>~])+)(?![^\s;&|)])"""
)
_CRONS_OWN = ("CRON_TZ", "MAILTO", "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
_UNSUPPORTED = ("RANDOM_DELAY", "START_HOURS_RANGE")


def read(text: str, file: Path) -> list[Found] | None:
    """None if the text is not a crontab."""
    stripped = enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1)
    lines = {number: line for number, line in stripped if line and not line.startswith("#")}
    entries = {number: entry for number, line in lines.items() if (entry := _ENTRY.fullmatch(line))}
    if not entries and not all(map(_VARIABLE.fullmatch, lines.values())):
        return None
    me = getpass.getuser()
    has_users = file == Path("/etc/crontab") or file.parent.name == "cron.d"
    has_users |= any(entry[2].split()[0] in ("root", me) for entry in entries.values())
    found, variables, seen = [], dict[str, str](), Counter[str]()
    for number, line in lines.items():
        if variable := _VARIABLE.fullmatch(line):
            variables[variable[1]] = re.sub(r"""^(["'])(.*)\1$""", r"\2", variable[2])
            continue
        job: Foreign | str = _("It is not five time fields and a command, or NAME=value.")
        if entry := entries.get(number):
            user, *command = entry[2].split(maxsplit=1) if has_users else (me, entry[2])
            if entry[1].lower() == "@reboot":
                job = _("@reboot has no counterpart here. Leave that line in cron.")
            elif user != me:
                job = _(
                    "It runs as {user}, and here it would run as {me}. Import it as {user}."
                ).format(user=user, me=me)
            elif command:
                job = _job(" ".join(entry[1].split()), command[0], variables)
        words = " ".join(line.split())
        seen[words] += 1
        found.append(
            Found(
                TOOL, file, f"{words} #{seen[words]}", _("line {number}").format(number=number), job
            )
        )
    return found


def _job(when: str, line: str, variables: dict[str, str]) -> Foreign:
    lost = [_("It never runs twice at once: a time that comes while it is running is skipped.")]
    if not (quiet := variables.get("MAILTO") == ""):
        lost.append(_("What it prints goes to the inbox and your channels, not to mail."))
    exported, secrets = [], dict[str, str]()
    for name, value in variables.items():
        if name in _UNSUPPORTED:
            lost.append(_("{name} is not carried over.").format(name=name))
        elif name not in _CRONS_OWN and is_secret(name, value):
            secrets[name] = value
        elif name not in _CRONS_OWN:
            exported.append(f"{name}={shlex.quote(value)}")
    command, stdin = _split_at_percent(line)
    command = _without_secrets(command, secrets)
    if command.rstrip().endswith("&"):
        lost.append(
            _(
                "It ends in &. Its run lasts until the command ends, unless both of its "
                "output streams are redirected. Either way the command is stopped when "
                "wakeful stops."
            )
        )
    name, shell = re.sub(r'\w+="\$\w+" *', "", command), variables.get("SHELL")
    if not shell:
        lost.append(_("It runs in bash where that is installed, not in /bin/sh."))
    if "PATH" not in variables:
        lost.append(_("It gets the PATH of this shell, not cron's short one."))
    if stdin is not None or (shell and Path(shell).name != "bash"):
        command = shlex.join([shell or "/bin/sh", "-c", command])
    if stdin is not None:
        command = f"printf %s {shlex.quote(stdin)} | {command}"
    if secrets:
        lost.append(kept_private(secrets))
        command = needing(secrets, command)
    return Foreign(
        when=when,
        secrets=secrets,
        options={
            "run": f"export {' '.join(exported)}; {command}" if exported else command,
            "tz": variables.get("CRON_TZ"),
            "workdir": variables.get("HOME") or "~",
            "timeout": NO_TIMEOUT,
            "missed": "skip",
            "quiet": quiet,
        },
        gist=re.sub(r"\S*/|\s\d?[>|].*", "", name[:200]),
        lost=lost,
    )


def _without_secrets(command: str, secrets: dict[str, str]) -> str:
    """Moves the value of each secret `NAME=value` in a command line into `secrets`."""

    def moved(found: re.Match[str]) -> str:
        if not (name := found[1]) or not is_secret(name, value := shlex.split(found[2])[0]):
            return found[0]
        # Under a name of its own, so that it reaches no more of the line than it did.
        kept = f"CRON_{len(secrets) + 1}_{name}"
        secrets[kept] = value
        return f'{name}="${kept}"'

    return _ASSIGNMENT.sub(moved, command)


def _split_at_percent(line: str) -> tuple[str, str | None]:
    """The first bare % ends the command. The rest is its input, in which each % is a new line."""
    meanings = {"%": "\n", r"\%": "%"}
    command, percent, stdin = re.sub(
        r"\\.|%", lambda piece: meanings.get(piece[0], piece[0]), line
    ).partition("\n")
    return command, stdin.removesuffix("\n") + "\n" if percent else None
