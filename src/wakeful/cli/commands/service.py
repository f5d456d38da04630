"""`service`, and the offer of it that comes with a person's first job."""

from wakeful.cli.command import FAILED, OK, Call, argument, command
from wakeful.cli.output import say
from wakeful.errors import Refused, WakefulError
from wakeful.service import Service, system_service
from wakeful.settings import Home


@command(
    argument("action", choices=("install", "uninstall", "status"), help="what to do"),
    examples=("service install", "service status"),
)
def service(call: Call) -> int:
    """It gets this shell's PATH, proxies and API keys, in a file that only you can read.
    Install it again after changing any of them, or after upgrading wakeful.
    """
    if (unit := system_service(Home())) is None:
        raise Refused("There is no systemd or launchd here. Keep `wakeful serve` up another way.")
    lines = []
    if call.args.action == "install":
        lines = _install(unit)
    elif call.args.action == "uninstall" and unit.installed:
        unit.uninstall()
        lines = ["The service is removed. No job fires until a node runs."]
    running = unit.installed and unit.running()
    if not lines and unit.installed:
        lines = [f"The service is {'running' if running else 'not running'}. Log: {unit.logs}"]
    view = {"installed": unit.installed, "running": running, "file": str(unit.file)}
    call.answer(view, "\n".join(lines) or "The service is not installed: wakeful service install")
    return FAILED if call.args.action == "status" and not running else OK


def offer_service(call: Call) -> None:
    """Asks once in a store's life, when a durable job has nothing lasting to fire it."""
    store = call.wake.store
    if call.ask is None or store.mark("service offered"):
        return
    unit = system_service(call.wake.site.home)
    if not unit or unit.installed or any(not n.defers for n in store.nodes.alive().values()):
        return
    with store.write():
        store.set_mark("service offered", "yes")
    if call.ask("Install a background service, so that jobs fire with no terminal open?"):
        try:
            say("\n".join(_install(unit)))
        except WakefulError as error:
            say(f"The job is saved, but the service is not installed. {error}")


def _install(unit: Service) -> list[str]:
    notes = unit.install()
    return [f"Installed and started {unit.file}", *notes, f"Log: {unit.logs}"]
