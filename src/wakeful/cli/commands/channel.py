"""`channel add`, `list`, `test` and `remove`."""

from wakeful.cli.command import Call, argument, command, switch
from wakeful.cli.output import table
from wakeful.cli.progress import working
from wakeful.errors import Refused
from wakeful.language import N_, _, pgettext
from wakeful.views.reports import ChannelView


@command(
    argument(
        "action", nargs="?", choices=("add", "list", "test", "remove"), help=N_("default: list")
    ),
    argument("name", nargs="?", metavar="NAME", help=N_("the name that jobs use in --to")),
    argument(
        "url", nargs="?", metavar="URL", help=N_("a webhook URL as given, or any Apprise URL")
    ),
    argument("--secret", help=N_("the signing secret of a Feishu or DingTalk bot")),
    switch("--default", help=N_("make it a default channel, for jobs without --to")),
    switch("--test", help=N_("send a test message without asking")),
    examples=(
        "channel add phone ntfys://ntfy.sh/my-topic --default",
        "channel add team https://open.feishu.cn/open-apis/bot/v2/hook/… --secret …",
        "channel test phone",
    ),
    usage="(add NAME URL | list | test NAME | remove NAME) [options]",
)
def channel(call: Call) -> None:
    action, name = call.args.action or "list", call.args.name
    if action == "list":
        _list(call)
    elif not name or (action == "add" and not call.args.url):
        line = f"wakeful channel {action} NAME{' URL' if action == 'add' else ''}"
        raise Refused(_("Write: {command}").format(command=line))
    elif action == "add":
        _add(call, name)
    elif action == "test":
        retried = _test(call, name)
        call.answer({"name": name, "sent": True}, f"{_tested(name)}{_retrying(retried)}")
    else:
        call.wake.remove_channel(name)
        call.answer(
            {"name": name, "removed": True}, _("Removed the channel {name}.").format(name=name)
        )


def _list(call: Call) -> None:
    defaults, known = call.wake.site.default_channels(), call.wake.channels()
    views = [ChannelView(name=name, to=to, default=name in defaults) for name, to in known.items()]
    rows = [
        (name, to, pgettext("answer", "yes") if name in defaults else "")
        for name, to in known.items()
    ]
    empty = _("There are no channels. Add one: wakeful channel add NAME URL")
    call.answer(views, table((_("NAME"), _("GOES TO"), _("DEFAULT")), rows) if rows else empty)


def _add(call: Call, name: str) -> None:
    wake, args = call.wake, call.args
    form = (
        _("Changed the channel {name}: {to}. {use}")
        if name in wake.site.channels
        else _("Added the channel {name}: {to}. {use}")
    )
    retried = wake.add_channel(name, args.url, secret=args.secret, default=args.default)
    default, to = name in wake.site.default_channels(), wake.channels()[name]
    use = (
        _("It is a default channel.")
        if default
        else _("Use it with --to {name}, or add --default.").format(name=name)
    )
    call.tell(form.format(name=name, to=to, use=use) + _retrying(retried))
    if sent := args.test or bool(call.ask and call.ask(_("Send a test message?"))):
        _test(call, name)
    view = {"name": name, "to": to, "default": default, "sent": sent}
    call.answer(
        view,
        _tested(name) if sent else _("To try it: wakeful channel test {name}").format(name=name),
    )


def _test(call: Call, name: str) -> int:
    with working(call, _("Sending")):
        return call.wake.test_channel(name)


def _tested(name: str) -> str:
    return _("{name} accepted a test message.").format(name=name)


def _retrying(count: int) -> str:
    return (
        " " + _("Messages that it had refused are queued again: {count}.").format(count=count)
        if count
        else ""
    )
