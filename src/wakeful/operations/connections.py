"""Connects a bot in a chat app, and gives the code that pairs the owner's account with it."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wakeful import channels
from wakeful.core.chats import CODE_LENGTH, CODE_LIFETIME, Connection
from wakeful.core.commands import with_command
from wakeful.core.messages import INWARD
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.channels import check_name, forget_bot
from wakeful.operations.drafts import existing_folder
from wakeful.site import Site

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
"""Without the characters that are taken for one another."""


class Pairing(NamedTuple):
    name: str
    code: str
    expires: datetime
    bot: str
    link: str | None


def connect(
    site: Site,
    app: str,
    *,
    name: str | None = None,
    token: str | None = None,
    app_id: str | None = None,
    app_token: str | None = None,
    api: str | None = None,
    workdir: str | None = None,
    allow: Sequence[str] = (),
) -> Pairing:
    """Checks the credentials, and saves the channel. What is not given stays, but for `allow`.

    Whoever sends the code to the bot, in a private chat, is heard as the owner from then on.
    """
    import secrets

    from wakeful.channels.bots import bot_class
    from wakeful.shell import safe_workdir

    kind, name = bot_class(app), name or app
    check_name(name)
    old = site.settings.connections.get(name)
    if name in (*site.settings.channels, "terminal", "web") or (old and old.app != app):
        clause = _('There is a channel "{name}" already. Give this one another name')
        raise Refused(with_command(clause.format(name=name), "--name NAME")).about("name")
    if set(allow) - {"host"}:
        raise Refused(_("--allow takes only host here. Other grants can be given from the app."))
    given = {"token": token, "app_id": app_id, "app_token": app_token, "api": api}
    values: dict[str, Any] = msgspec.structs.asdict(old) if old else {}
    values |= {key: value.strip() for key, value in given.items() if value}
    for key, words in kind.credentials:
        flag, label = "--" + key.replace("_", "-"), _(words)
        if not values.get(key):
            sentence = _("{app} needs {label}. Give it with {flag}.")
            lack = sentence.format(app=_(kind.title), label=label, flag=flag)
            raise Refused(f"{lack}\n{kind.setup()}")
        if not re.fullmatch(r"[!-~]+", values[key]):
            sentence = _("{flag} holds a space or another stray character. Copy {label} again.")
            raise Refused(sentence.format(flag=flag, label=label))
    if not re.match(r"https?://[^\s/]", values.get("api") or kind.usual_api or ""):
        raise Refused(_("Give the server's address with --api, starting with https://."))
    if workdir or not old:
        folder = Path(existing_folder(workdir))
        values["workdir"] = str(safe_workdir(folder, site.home.path.resolve() / "workspace"))
    connection = msgspec.convert(values | {"app": app, "allow": allow[:1]}, Connection)
    try:
        identity = kind(connection).identify()
    except channels.SendFailed as error:
        failure = Refused if error.permanent else channels.SendFailed
        raise failure(_("Nothing was saved. {error}").format(error=error)) from None

    known = {name: each.bot for name, each in site.store.listeners.all().items()}
    same = [
        other
        for other, each in site.settings.connections.items()
        if _is_same_bot(each, connection, same_name=known.get(other) == identity.name)
    ]
    if twins := [other for other in same if other != name]:
        sentence = _(
            'That bot is connected already, as "{name}". Each would get only some of its '
            "messages, so make another bot."
        )
        raise Refused(sentence.format(name=twins[0]))

    code = "".join(secrets.choice(_ALPHABET) for _place in range(CODE_LENGTH))
    expires = site.clock.now() + CODE_LIFETIME
    _save(site, name, connection)
    with site.store.write():
        if name in known and not (same if old else known[name] == identity.name):
            forget_bot(site, name)
        site.store.listeners.connect(name, identity.name, code, expires)
        site.store.outbox.try_again(name)
    link = identity.link and identity.link.replace("{code}", code)
    return Pairing(name, code, expires, identity.name, link)


def awaits_code(site: Site, name: str) -> bool:
    """Whether the channel's code has been neither used nor outlived."""
    return site.store.listeners.has_code(name, site.clock.now())


def still_pairs(site: Site, pairing: Pairing) -> bool:
    """Whether its code has been neither used, outlived nor replaced."""
    return site.store.listeners.is_code(pairing.name, pairing.code, site.clock.now())


def paired_accounts(site: Site, name: str) -> dict[str, str]:
    """What to call each account, by the app's id for it."""
    return {id: person or id for id, person in site.store.chats.accounts(name).items()}


def _is_same_bot(one: Connection, other: Connection, *, same_name: bool) -> bool:
    """A token can be replaced and a name changed, though seldom both at once."""
    if (one.app, one.api) != (other.app, other.api):
        return False
    return one.app_id == other.app_id if one.app_id else one.token == other.token or same_name


def _save(site: Site, name: str, connection: Connection) -> None:
    table = {key: value for key, value in msgspec.to_builtins(connection).items() if value}
    site.home.configure({name: table}, table="connections")
    defaults = site.default_channels()
    if not set(defaults) - {*INWARD, channels.DESKTOP}:
        site.home.configure({"to": [*defaults, name]})
