"""`connect`: sets up a bot in a chat app, and pairs the person's account with it."""

import time
from getpass import getpass

from wakeful.channels.bots import APPS, bot_class
from wakeful.cli.command import FAILED, OK, Call, Declined, argument, command
from wakeful.cli.commands.service import offer_service
from wakeful.cli.progress import working
from wakeful.core.chats import CODE_LIFETIME
from wakeful.core.problems import Problem
from wakeful.errors import Refused
from wakeful.language import N_, _, pgettext
from wakeful.operations.connections import Pairing, awaits_code, paired_accounts
from wakeful.operations.status import explain_problem, open_problems
from wakeful.text.problems import start_a_node
from wakeful.timing import format_duration

LOOK_SECONDS = 0.5


@command(
    argument("app", metavar="APP", type=str.lower, help=", ".join(APPS)),
    argument("--name", help=N_("the channel's name; default: the app's")),
    argument("--token", help=N_("the bot's token or secret; without it, you are asked")),
    argument("--app-id", metavar="ID", help=N_("for Feishu, Lark and DingTalk")),
    argument("--app-token", metavar="TOKEN", help=N_("for Slack")),
    argument(
        "--api", metavar="URL", help=N_("the server's base address, if it is not the usual one")
    ),
    argument("--workdir", metavar="FOLDER", help=N_("where the agent works; default: here")),
    argument(
        "--allow", choices=["host"], help=N_("let the app allow commands outside the sandbox")
    ),
    examples=("connect telegram", "connect matrix --api https://matrix.example.org"),
)
def connect(call: Call) -> int:
    """Run it again for a new code, to pair another account, or to replace the token."""
    wake, args = call.wake, call.args
    pairing = _connected(call)
    call.answer({"name": pairing.name, "code": pairing.code}, _instructions(call, pairing))
    if args.json:
        return OK
    if not wake.is_firing():
        offer_service(call)
    if not wake.is_firing():
        call.tell(
            _("Nothing is running to receive the code. {advice}").format(advice=start_a_node())
        )
        return OK
    return _await_pairing(call, pairing) if call.ask else OK


def _connected(call: Call) -> Pairing:
    """A person whose credentials are refused may give others, also in place of saved ones."""
    wake, args = call.wake, call.args
    keys = ("name", "token", "app_id", "app_token", "api", "workdir")
    given = {key: getattr(args, key) for key in keys}
    kind = bot_class(args.app)
    wanted = [*kind.credentials, *([] if kind.usual_api else [("api", N_("the server's address"))])]
    missing = {key: _(label) for key, label in wanted if not given[key]}
    ask = call.ask if missing and not args.json else None
    if ask and (args.name or args.app) not in wake.settings.connections:
        call.tell(f"{kind.setup()}\n")
        given |= _pasted(missing)
    while True:
        try:
            with working(call, _("Checking the credentials")):
                return wake.connect(args.app, allow=[args.allow] if args.allow else [], **given)
        except Refused as error:
            if not ask:
                raise
            call.tell(str(error))
            if not ask(_("Try again with other credentials?")):
                raise Declined(_("Nothing was changed.")) from None
        given |= _pasted(missing)


def _pasted(labels: dict[str, str]) -> dict[str, str]:
    shown, unseen = _("Paste {what}: "), _("Paste {what} (not shown): ")
    try:
        return {
            key: getpass(unseen.format(what=what))
            if "token" in key
            else input(shown.format(what=what))
            for key, what in labels.items()
        }
    except EOFError:
        raise Declined("\n" + _("Nothing was changed.")) from None


def _instructions(call: Call, pairing: Pairing) -> str:
    site, name = call.wake.site, pairing.name
    connection = site.settings.connections[name]
    use = (
        _("It is a default channel.")
        if name in site.default_channels()
        else _("Use it with --to {name}.").format(name=name)
    )
    lines = [
        _("Connected {bot} as the channel {name}. {use}").format(
            bot=pairing.bot, name=name, use=use
        ),
        (
            _(
                "The agent works in {workdir}. From the app, you can allow commands outside "
                "the sandbox."
            )
            if connection.allow
            else _(
                "The agent works in {workdir}. From the app, you cannot allow commands "
                "outside the sandbox."
            )
        ).format(workdir=connection.workdir),
        "",
        _("Send the bot this code in a private chat: {code}").format(code=pairing.code),
        *([_("The chat is at {link}").format(link=pairing.link)] if pairing.link else []),
        _("The code works once, for {duration}. Whoever sends it can use wakeful as you.").format(
            duration=format_duration(CODE_LIFETIME)
        ),
    ]
    return "\n".join(lines)


def _await_pairing(call: Call, pairing: Pairing) -> int:
    site = call.wake.site
    try:
        told = None
        while awaits_code(site, pairing.name):
            with working(call, _("Waiting for the code")):
                while (obstacle := _obstacle(call, pairing)) == told:
                    if not awaits_code(site, pairing.name):
                        break
                    time.sleep(LOOK_SECONDS)
            if obstacle and obstacle != told:
                call.tell(str(explain_problem(site, obstacle)))
            told = obstacle
    except KeyboardInterrupt:
        call.tell("\n" + _("The channel is saved, and the code works until it expires."))
        raise
    if site.clock.now() >= pairing.expires:
        call.tell(_("The code has expired. Run this command again for a new one."))
        return FAILED
    if not (accounts := paired_accounts(site, pairing.name)):
        call.tell(_("The channel was removed before the code arrived."))
        return FAILED
    call.tell(
        _("Paired: {accounts}.").format(accounts=pgettext("list", ", ").join(accounts.values()))
    )
    return OK


def _obstacle(call: Call, pairing: Pairing) -> Problem | None:
    """What keeps the code from being heard, if anything does."""
    for problem in open_problems(call.wake.site):
        deaf = (problem.kind, problem.subject) == ("channel", pairing.name)
        if problem.kind == "stopped" or (deaf and problem.cause != "unpaired"):
            return problem
    return None
