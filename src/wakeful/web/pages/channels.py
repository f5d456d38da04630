"""Channels and chat apps: their state, adding and removing them, and pairing accounts.

No page is given an address or a token. A pairing code is stored only as a digest, so the server
keeps those that it gave out in memory, and shows each for as long as it works.
"""

import re
from typing import NamedTuple
from urllib.parse import urlencode

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromQuery
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.channels.bots import APPS, bot_class
from wakeful.core.chats import Connection
from wakeful.core.commands import BUTTONS, commands_as
from wakeful.core.problems import OF_CHANNELS
from wakeful.errors import NotFound, Refused
from wakeful.language import _
from wakeful.operations.channels import unpair
from wakeful.operations.connections import Pairing, paired_accounts, still_pairs
from wakeful.operations.status import explain_problem, open_problems
from wakeful.web.pages.rendering import Form, Page, render, see
from wakeful.web.refusals import AnyRequest

GIVEN = ("name", "token", "app_id", "app_token", "api", "workdir")
TITLES = {app: place.partition(".")[2] for app, place in APPS.items()}
BETWEEN_STEPS = re.compile(r"\n(?! )|\n(?=.*\{)|(?<=[}'])\n")
"""The steps are wrapped for a terminal. An indented line runs on, unless it has JSON to copy."""


class Channel(NamedTuple):
    name: str
    to: str
    default: bool
    removable: bool
    problems: list[str]
    app: str | None
    workdir: str | None
    unconfined: bool
    accounts: dict[str, str]
    pairing: Pairing | None


@get("/channels", sync_to_thread=True)
def channels(
    request: AnyRequest, wake: NamedDependency[Wakeful], tested: FromQuery[str] = ""
) -> Page:
    site, settings = wake.site, wake.settings
    problems = [each for each in open_problems(site) if each.kind in OF_CHANNELS]
    rows = []
    for name, to in wake.channels().items():
        connection, pairing = settings.connections.get(name), _pairings(request).get(name)
        row = Channel(
            name,
            to,
            default=name in site.default_channels(),
            removable=bool(connection) or name in settings.channels,
            problems=[explain_problem(site, p).text for p in problems if p.subject == name],
            app=connection.app if connection else None,
            workdir=connection.workdir if connection else None,
            unconfined=bool(connection and connection.allow),
            accounts=paired_accounts(site, name),
            pairing=pairing if pairing and still_pairs(site, pairing) else None,
        )
        rows.append(row)
    return render(request, wake, "channels.html", channels=rows, tested=tested, apps=TITLES)


@post("/channels", sync_to_thread=True)
@commands_as(BUTTONS)
def change(request: AnyRequest, wake: NamedDependency[Wakeful], data: Form) -> Redirect:
    name = data.get("name", "").strip()
    match data.get("do"):
        case "add":
            url, secret = data.get("url", "").strip(), data.get("secret", "").strip() or None
            wake.add_channel(name, url, secret=secret, default="default" in data)
        case "test":
            wake.test_channel(name)
            return see(f"/channels?{urlencode({'tested': name})}")
        case "remove":
            wake.remove_channel(name)
        case "code":
            old = _connection(wake, name)
            _pairings(request)[name] = wake.connect(old.app, name=name, allow=old.allow)
        case "unpair":
            unpair(wake.site, name, data.get("account", ""))
        case _:
            raise Refused(_("wakeful cannot use this address or form."))
    return see("/channels")


@get("/channels/connect", sync_to_thread=True)
def connect_form(
    request: AnyRequest,
    wake: NamedDependency[Wakeful],
    app: FromQuery[str],
    name: FromQuery[str] = "",
) -> Page:
    kind, old = bot_class(app), wake.settings.connections.get(name or app)
    return render(
        request,
        wake,
        "connect.html",
        app=app,
        name=name or app,
        title=_(kind.title),
        setup=BETWEEN_STEPS.split(kind.setup()),
        credentials={key: _(words) for key, words in kind.credentials},
        usual_api=kind.usual_api,
        known=old is not None,
        workdir=old.workdir if old else "",
        unconfined=bool(old and old.allow),
    )


@post("/channels/connect", sync_to_thread=True)
@commands_as(BUTTONS)
def connect(request: AnyRequest, wake: NamedDependency[Wakeful], data: Form) -> Redirect:
    given = {key: data.get(key, "").strip() or None for key in GIVEN}
    pairing = wake.connect(data.get("app", ""), allow=["host"] if "host" in data else [], **given)
    _pairings(request)[pairing.name] = pairing
    return see("/channels")


def _pairings(request: AnyRequest) -> dict[str, Pairing]:
    pairings: dict[str, Pairing] = request.app.state.setdefault("pairings", {})
    return pairings


def _connection(wake: Wakeful, name: str) -> Connection:
    if not (connection := wake.settings.connections.get(name)):
        raise NotFound(_('There is no channel "{name}".{hint}').format(name=name, hint=""))
    return connection


HANDLERS = [channels, change, connect_form, connect]
