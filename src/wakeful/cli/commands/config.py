"""`config`: shows and changes the settings."""

import json
import sys
from contextlib import suppress
from functools import partial
from getpass import getpass
from pathlib import Path
from typing import Any
from zlib import crc32

from wakeful.cli.command import FAILED, OK, Call, argument, command
from wakeful.cli.editor import chosen_editor, open_in_editor
from wakeful.cli.output import warn
from wakeful.config import keys
from wakeful.config.documents import read_text, write_privately
from wakeful.config.settings import Home, Settings
from wakeful.errors import Refused, StoreError
from wakeful.language import N_, _
from wakeful.operations.config import (
    CLEAR,
    InUse,
    change_zone,
    key_to_set,
    settings_in_use,
    with_setting,
)

READ_AT_START = ("store", "concurrency")


@command(
    argument(
        "action", nargs="?", choices=("get", "set", "edit", "model"), help=N_("default: show all")
    ),
    argument("key", nargs="?", metavar="KEY", help=N_("such as tz, or mail.work.host in a table")),
    argument(
        "value", nargs="*", metavar="VALUE", help=N_("none clears it; left out, you are asked")
    ),
    usage="[get KEY | set KEY [VALUE] | edit | model] [--json]",
    examples=("config set tz Asia/Shanghai", "config set api_key", "config edit", "config model"),
)
def config(call: Call) -> int:
    """Secrets are masked. To keep one out of your shell's history, leave out VALUE and type it
    unseen. `model` lets you pick a provider and paste its key, and tries it.
    """
    args = call.args
    if bool(args.key) != (args.action in ("get", "set")) or (args.value and args.action != "set"):
        raise Refused(_("Write one of: config get KEY, config set KEY VALUE, config edit"))
    action = {None: _show, "get": _get, "set": _set, "edit": _edit, "model": _model}[args.action]
    return action(call, Home())


def _show(call: Call, home: Home) -> int:
    in_use = settings_in_use(home)
    values, overrides = in_use.shown(), in_use.overrides
    lines = [f"# {home.config}"]
    for key, value in keys.flattened(values or {}):
        if value is not None and (value != [] or key == ("to",)):
            lines.append(_line(key, value))
            if variable := overrides.get(key[0]):
                lines[-1] += "  # " + _("from {variable}").format(variable=variable)
    view = {"file": str(home.config), "settings": values, "overrides": overrides}
    call.answer(view | {"fault": in_use.fault}, "\n".join(lines))
    _warn_of_fault(in_use)
    return FAILED if in_use.fault else OK


def _get(call: Call, home: Home) -> int:
    key, in_use = keys.find(call.args.key).key, settings_in_use(home)
    if in_use.settings is None:
        raise Refused(str(in_use.fault))
    value = in_use.shown(key)
    if isinstance(value, dict):
        text = "\n".join(_lines(key, value))
    else:
        text = value if isinstance(value, str) else _written(value)
    _answer(call, in_use, key, text or CLEAR)
    return OK


def _set(call: Call, home: Home) -> int:
    given = " ".join(call.args.value) or None
    setting = key_to_set(call.args.key, given)
    key = setting.key
    if not (text := (given or _typed_value(call, key)).strip()):
        raise Refused(_("No value was given, so nothing was changed. To clear a key, give none."))
    try:
        changed = with_setting(home, setting, text)
    except Refused as error:
        raise Refused(_("Nothing was changed. {error}").format(error=error)) from None
    notes = _save(call, home, changed)
    in_use = settings_in_use(home)
    if in_use.fault or key[0] in in_use.overrides or not setting.kinds:
        lines = [_("Saved {file}").format(file=home.config)]
    else:
        lines = _lines(key, in_use.shown(key))
    _answer(call, in_use, key, "\n".join([*lines, *notes]), notes=notes)
    return OK


def _typed_value(call: Call, key: keys.Key) -> str:
    with suppress(EOFError):
        if not call.ask:
            return sys.stdin.readline() if sys.stdin else ""
        return getpass(_("The value of {key} (not shown): ").format(key=keys.dotted(key)))
    return ""


def _edit(call: Call, home: Home) -> int:
    """Edits a copy, so that a running node never reads half of a change."""
    if not (chosen_editor() or call.ask):
        how = _("Run `wakeful config edit` in a terminal, or edit {path} yourself.")
        raise Refused(how.format(path=home.config))
    old = home.text()
    # Named after what it started from, so that it is taken up again only if that still stands.
    draft = home.create() / f"config.draft-{crc32(old.encode()):08x}.toml"
    if draft.exists():
        warn(_("Going on with the edit that you left in {path}").format(path=draft))
    else:
        write_privately(draft, old)
    try:
        while fault := _edit_once(home, draft):
            if not (call.ask and call.ask(_("{error}\nEdit it again?").format(error=fault))):
                raise Refused(_("The config has a fault.") if call.ask else fault)
        if home.text() != old:
            raise Refused(_("The config was changed by something else while you edited it."))
        new = read_text(draft)
        notes = _save(call, home, new)
    except Refused as error:
        if not draft.exists() or draft.read_bytes() == old.encode():
            draft.unlink(missing_ok=True)
            raise
        kept = _("{error} Nothing was saved. Your text is in {path}")
        raise Refused(kept.format(error=error, path=draft)) from None
    draft.unlink(missing_ok=True)
    in_use = settings_in_use(home)
    said = _("Saved {file}").format(file=home.config) if new != old else _("Nothing was changed.")
    view = {"file": str(home.config), "changed": new != old, "notes": notes}
    call.answer(view, "\n".join([said, *notes]))
    for name in in_use.overrides:
        _warn_of_override(in_use, name)
    return OK


def _edit_once(home: Home, draft: Path) -> str | None:
    """Returns what is wrong with the result."""
    open_in_editor(draft)
    try:
        home.check(read_text(draft))
    except Refused as error:
        return str(error)
    return None


def _model(call: Call, home: Home) -> int:
    from wakeful.cli.first_run import choose_model

    if not call.ask or call.args.json:
        how = _(
            "This asks questions, so it needs a terminal. Or use: wakeful config set model NAME"
        )
        raise Refused(how)
    return OK if choose_model(home) else FAILED


def _save(call: Call, home: Home, text: str) -> list[str]:
    """Returns what follows from the change."""
    old, save = settings_in_use(home).settings, partial(home.save, text)
    try:
        new: Settings | None = home.check(text)
    except Refused:  # Another key is still at fault, so the settings in use stay.
        new = None
    notes: list[str] = []
    if old and new and old.tz != new.tz:
        try:
            notes += filter(None, [change_zone(call.wake.site, save)])
        except StoreError:  # The next node to open the store moves the jobs, and says so.
            save()
    else:
        save()
    now = settings_in_use(home).settings

    def changed(name: str) -> bool:
        return bool(old and now and getattr(old, name) != getattr(now, name))

    for name in READ_AT_START:
        if changed(name):
            sentence = _("If wakeful is running, restart it to use the new {key}.")
            notes.append(sentence.format(key=name))
    if now and (fault := _agent_fault(now)):
        notes.append(fault)
    if changed("store"):
        notes.append(
            _("Your jobs stay in the old database. `wakeful store --help` says how to copy.")
        )
    return notes


def _agent_fault(settings: Settings) -> str | None:
    """It is no reason to refuse a change, because what is missing may be set next."""
    from wakeful.agent import outside, providers

    if settings.agent:
        return outside.fault(settings, settings.agent)
    try:
        for model in filter(None, (settings.model, *settings.fallback_models)):
            providers.endpoint(settings, model)
    except Refused as error:
        return str(error)
    return None


def _answer(call: Call, in_use: InUse, key: keys.Key, text: str, **more: object) -> None:
    view = {"key": keys.dotted(key), "value": in_use.shown(key)}
    call.answer(view | {"variable": in_use.overrides.get(key[0]), **more}, text)
    _warn_of_override(in_use, key[0])
    _warn_of_fault(in_use)


def _warn_of_override(in_use: InUse, name: str) -> None:
    if variable := in_use.overrides.get(name):
        sentence = _("{variable} is set here, and overrides {key} in the file.")
        warn(sentence.format(variable=variable, key=name))


def _warn_of_fault(in_use: InUse) -> None:
    if in_use.fault:
        warn(in_use.fault)
        if in_use.settings:
            warn(_("The last settings that worked are in use."))
        warn(_("To repair it: wakeful config edit"))


def _lines(key: keys.Key, value: Any) -> list[str]:
    """A table's keys that are not set are left out."""
    pairs = keys.flattened(value, key)
    return [_line(name, each) for name, each in pairs if name == key or each not in (None, [])]


def _line(key: keys.Key, value: Any) -> str:
    return f"{keys.dotted(key)} = {_written(value)}"


def _written(value: Any) -> str:
    return CLEAR if value is None else json.dumps(value, ensure_ascii=False)
