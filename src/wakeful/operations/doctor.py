"""The doctor: looks at each thing that unattended work depends on, and gives the fix."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from wakeful import shell
from wakeful.core.jobs import Spec
from wakeful.errors import WakefulError
from wakeful.language import _
from wakeful.operations.channels import check_channel, list_channels, test_channel
from wakeful.operations.status import explain_problem, open_problems
from wakeful.site import Site
from wakeful.text.problems import mend_channel, start_a_node
from wakeful.timing import format_instant, format_relative

_SUBJECTS = {
    "config": "config",
    "stopped": "nodes",
    "unserved": "nodes",
    "budget": "model",
    "channel": "channels",
    "undelivered": "channels",
}
"""Where each kind of problem is listed. The others are about jobs."""


class Finding(Struct):
    subject: str
    level: Literal["ok", "note", "fault"]
    text: str
    fix: str | None = None


def diagnose(site: Site, *, send: bool = False) -> list[Finding]:
    """Nothing leaves the machine, unless `send` asks for a test message on each channel."""
    findings: list[Finding] = []
    checks = {
        "config": _config(site),
        "zone": _zone(site),
        "store": _store(site),
        "nodes": _nodes(site),
        "model": _model(site),
        "sandbox": _sandbox(site),
        "channels": _channels(site, send),
        "jobs": _problems(site),
    }
    for subject, check in checks.items():
        try:
            findings += check
        except WakefulError as error:
            findings.append(Finding(subject, "fault", str(error)))
    return sorted(findings, key=lambda finding: list(checks).index(finding.subject))


def _config(site: Site) -> Iterator[Finding]:
    config = site.home.config
    if not site.config_fault:
        text = str(config) if config.exists() else _("{path} (not written yet)").format(path=config)
        yield Finding("config", "ok", text)


def _zone(site: Site) -> Iterator[Finding]:
    tz, now = site.tz, site.clock.now()
    minute = now.replace(second=0, microsecond=0)
    text = _("{tz}, where it is {time}").format(tz=tz, time=format_instant(minute, tz, now=now))
    if site.settings.tz is None and tz in ("UTC", "Etc/UTC"):
        fix = _('If you live elsewhere, add a line such as tz = "Asia/Shanghai" to the config.')
        yield Finding("zone", "note", text, fix)
    else:
        yield Finding("zone", "ok", text)


def _store(site: Site) -> Iterator[Finding]:
    site.store.db.check()
    yield Finding("store", "ok", site.store.db.name)


def _nodes(site: Site) -> Iterator[Finding]:
    store, now = site.store, site.clock.now()
    nodes = [node for node in store.nodes.alive().values() if node.fires]
    for node in nodes:
        since = format_relative(node.started, now)
        sentence = _("{role} (pid {pid} on {host}), started {since}")
        yield Finding(
            "nodes",
            "ok",
            sentence.format(role=node.role, pid=node.pid, host=node.host, since=since),
        )
    if not nodes and not store.jobs.count(["active"], search=None, at_most=1):
        yield Finding("nodes", "note", _("Nothing is running yet."), start_a_node())


def _model(site: Site) -> Iterator[Finding]:
    settings = site.settings
    chosen = settings.agent or settings.model
    if fault := site.process.agent_fault(Spec(when="now", tz="UTC", workdir=".", ask="?")):
        yield Finding(
            "model",
            "fault" if chosen else "note",
            _("No job that uses a model can run here."),
            fault,
        )
    else:
        model = chosen or _("an agent of this program")
        yield Finding("model", "ok", _("{model} (not called)").format(model=model))


def _sandbox(site: Site) -> Iterator[Finding]:
    if fault := shell.sandbox_fault():
        yield Finding("sandbox", "note", _("An agent can run only the commands you allow."), fault)
    elif backend := shell.chosen_backend():
        yield Finding("sandbox", "ok", _("{name} works").format(name=backend.name))
        if withheld := shell.write_withheld():
            yield Finding("sandbox", "note", withheld, shell.passed_over())


def _channels(site: Site, send: bool) -> Iterator[Finding]:
    defaults = site.default_channels()
    for name, description in list_channels(site).items():
        try:
            check_channel(site, name)
            if send:
                test_channel(site, name)
        except WakefulError as error:
            yield Finding("channels", "fault", f"{name}: {error}", mend_channel(name))
        else:
            sentence = _("{description}; a test message went out")
            text = sentence.format(description=description) if send else description
            yield Finding("channels", "ok", f"{name}: {text}")
    if not defaults:
        text = _("No channel is the default, so results and alerts reach only the inbox.")
        yield Finding("channels", "note", text, "wakeful channel add NAME URL --default")


def _problems(site: Site) -> Iterator[Finding]:
    for problem in open_problems(site):
        yield Finding(_SUBJECTS.get(problem.kind, "jobs"), "fault", *explain_problem(site, problem))
