"""`service`, and the offer of it that comes with a person's first job."""

import msgspec

from wakeful.cli.command import FAILED, OK, Call, argument, command
from wakeful.cli.output import say
from wakeful.config.settings import Home
from wakeful.errors import Refused, WakefulError
from wakeful.language import N_, _
from wakeful.operations.marks import get_mark, set_mark
from wakeful.service import Service, system_service
from wakeful.web.access import load_token
from wakeful.web.address import LOOPBACK, Address

WEB_MARK = "service web"
"""Where the service serves the page, so that installing it again keeps that."""
WEB = (
    argument(
        "--web", type=int, metavar="PORT", help=N_("also serve the page, the API and webhooks")
    ),
    argument(
        "--host",
        metavar="ADDRESS",
        help=lambda: _("the address to listen on (default: {host})").format(host=LOOPBACK),
    ),
    argument(
        "--public-url", metavar="URL", help=N_("the page's address behind a proxy or a tunnel")
    ),
)


@command(
    argument("action", choices=("install", "uninstall", "status"), help=N_("what to do")),
    *WEB,
    examples=("service install", "service install --web 8765", "service status"),
)
def service(call: Call) -> int:
    """It gets this shell's PATH, proxies, API keys and agents' logins, in a file that only you
    can read. Install it again after changing any of them, or after upgrading wakeful.
    """
    if (unit := system_service(Home())) is None:
        raise Refused(
            _("There is no systemd or launchd here. Keep `wakeful serve` up another way.")
        )
    lines = []
    if call.args.action == "install":
        site = call.wake.site
        earlier = unit.installed and get_mark(site, WEB_MARK)
        web = web_address(call) or (msgspec.json.decode(earlier, type=Address) if earlier else None)
        lines = _install_with_web(unit, web) if web else _install(unit)
        set_mark(site, WEB_MARK, msgspec.json.encode(web).decode() if web else "")
    elif call.args.action == "uninstall" and unit.installed:
        unit.uninstall()
        lines = [_("The service is removed. No job runs until you start wakeful again.")]
    running = unit.installed and unit.running()
    if not lines and unit.installed:
        form = (
            _("The service is running. Log: {logs}")
            if running
            else _("The service is not running. Log: {logs}")
        )
        lines = [form.format(logs=unit.logs)]
    view = {"installed": unit.installed, "running": running, "file": str(unit.file)}
    call.answer(
        view, "\n".join(lines) or _("The service is not installed: wakeful service install")
    )
    return FAILED if call.args.action == "status" and not running else OK


def web_address(call: Call) -> Address | None:
    port, host, public_url = call.args.web, call.args.host, call.args.public_url
    if port is not None:
        return Address(port, LOOPBACK if host is None else host, public_url)
    if host or public_url:
        raise Refused(_("--host and --public-url go with --web PORT."))
    return None


def offer_service(call: Call) -> None:
    """Asks once in a store's life, when a durable job has nothing lasting to fire it."""
    site = call.wake.site
    if call.ask is None or get_mark(site, "service offered"):
        return
    unit = system_service(site.home)
    if not unit or unit.installed or any(not node.defers for node in call.wake.nodes().values()):
        return
    set_mark(site, "service offered")
    if call.ask(_("Install a background service, so that jobs run with no terminal open?")):
        try:
            say("\n".join(_install(unit)))
        except WakefulError as error:
            say(
                _("The job is saved, but the service is not installed. {error}").format(error=error)
            )


def _install(unit: Service) -> list[str]:
    notes = unit.install()
    return [
        _("Installed and started {file}").format(file=unit.file),
        *notes,
        _("Log: {logs}").format(logs=unit.logs),
    ]


def _install_with_web(unit: Service, web: Address) -> list[str]:
    if not web.port:
        raise Refused(_("A service needs a fixed port, so that its link lasts: --web 8765"))
    if not (unit.installed and unit.running()):
        web.listen().close()  # Once it is installed, a port in use would show only in its log.
    unit.command += ["--web", str(web.port), "--host", web.host, "--no-link"]
    unit.command += ["--public-url", web.public_url] if web.public_url else []
    links = web.links(load_token(unit.home))
    return [*_install(unit), *links]
