"""Adds, tests and removes the channels that messages go to."""

import re

from wakeful import channels
from wakeful.channels.bots import bot_class
from wakeful.config.documents import suggest
from wakeful.core.commands import with_command
from wakeful.core.messages import INWARD
from wakeful.direct import send_now
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.site import Site

TEST_MESSAGE = "This is a test message from wakeful. 这是一条测试消息。"


def list_channels(site: Site) -> dict[str, str]:
    """Each channel's name, and where it leads, with no secret."""
    return {name: _describe(site, name, address) for name, address in site.channels.items()}


def check_name(name: str) -> None:
    if not re.fullmatch(r"[\w.-]{1,50}", name) or name in (*INWARD, channels.DESKTOP):
        clause = _(
            "Name the channel first, with letters, digits and hyphens, and not main, last, "
            "inbox or desktop"
        )
        raise Refused(with_command(clause, "wakeful channel add phone URL")).about("name")


def check_channel(site: Site, name: str) -> None:
    """Raises if the channel cannot be used as it is set up. It sends nothing."""
    if connection := site.settings.connections.get(name):
        bot_class(connection.app)
    else:
        channels.check_address(_address(site, name))


def add_channel(
    site: Site, name: str, url: str, *, secret: str | None = None, default: bool = False
) -> int:
    """Sets a channel's address. Returns how many messages that it refused are tried again."""
    check_name(name)
    if name in site.settings.connections:
        sentence = _("{name} is a chat app. Choose another name, or remove it first.")
        raise Refused(sentence.format(name=name))
    address = channels.check_address(url, secret=secret)
    site.home.configure({name: address}, table="channels")
    if default:
        site.home.configure({"to": [*dict.fromkeys([*site.default_channels(), name])]})
    return _retry(site, name)


def test_channel(site: Site, name: str) -> int:
    """Sends a message now. If it arrives, what the channel refused is tried again."""
    _address(site, name)
    send_now(site, name, TEST_MESSAGE)
    return _retry(site, name)


def remove_channel(site: Site, name: str) -> None:
    _address(site, name)
    table = "connections" if name in site.settings.connections else "channels"
    if name not in getattr(site.settings, table):
        sentence = _("{name} is built in. To stop using it, set `to` in the config.")
        raise Refused(sentence.format(name=name))
    if users := [job.name for job in site.store.jobs.reporting_to(name)]:
        sentence = _(
            "These jobs report to {name}: {jobs}. First give them another channel with `wakeful "
            "edit JOB --to NAME`."
        )
        raise Refused(sentence.format(name=name, jobs=", ".join(users[:10])))
    if name in (defaults := site.settings.to or ()):
        site.home.configure({"to": [other for other in defaults if other != name] or None})
    site.home.configure({name: None}, table=table)
    with site.store.write():
        if table == "connections":
            forget_bot(site, name)
        site.store.outbox.abandon(name)


def forget_bot(site: Site, name: str) -> None:
    """Unpairs its accounts and ends their turns. Nothing that was meant for them goes to others."""
    store = site.store
    _end_turns(site, name, store.envelopes.busy_at(name))
    store.outbox.recall_replies(name)
    store.listeners.forget(name)
    store.chats.forget(name)


def unpair(site: Site, name: str, account: str) -> None:
    """Stops hearing one account, and sends nothing more to its private chat."""
    _address(site, name)
    with site.store.write():
        _end_turns(site, name, site.store.chats.unpair(name, account))


def _end_turns(site: Site, name: str, conversations: list[str]) -> None:
    for key in conversations:
        for run in site.store.envelopes.unanswered(key, name):
            site.store.stopping.stop(run, "stopped", site.clock.now())


def _describe(site: Site, name: str, address: str) -> str:
    if not (connection := site.settings.connections.get(name)):
        return channels.describe_address(address)
    standing, accounts = site.store.listeners.all().get(name), site.store.chats.accounts(name)
    people = ", ".join(person or id for id, person in accounts.items()) or _("nobody yet")
    bot = f" {standing.bot}" if standing else ""
    sentence = _("{app} bot{bot}, paired with {people}")
    return sentence.format(app=connection.app, bot=bot, people=people)


def _retry(site: Site, name: str) -> int:
    with site.store.write():
        return site.store.outbox.try_again(name)


def _address(site: Site, name: str) -> str:
    known = site.channels
    if name == channels.DESKTOP and name not in known:
        raise NotFound(
            _(
                "This computer has no desktop that shows notifications. Add another channel: "
                "wakeful channel add NAME URL"
            )
        )
    if name not in known:
        hint = suggest(name, known) or _(" `wakeful channel list` shows them.")
        raise NotFound(_('There is no channel "{name}".{hint}').format(name=name, hint=hint))
    return known[name]
