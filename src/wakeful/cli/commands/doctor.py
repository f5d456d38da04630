"""`doctor`: checks the set-up, and gives the fix for each fault."""

import sys

from msgspec import to_builtins

from wakeful.cli.command import FAILED, OK, Call, argument, command, switch
from wakeful.cli.output import fitted, indented, terminal_width, width_of, wrapped
from wakeful.cli.progress import working
from wakeful.errors import StoreError, WakefulError
from wakeful.language import N_, _, pgettext
from wakeful.operations.doctor import Finding


@command(
    switch("--send", help=N_("also send a test message on each channel")),
    argument(
        "--model",
        nargs="?",
        const="",
        metavar="NAME",
        help=N_("instead, try a model with four small requests (default: the configured one)"),
    ),
    examples=("doctor", "doctor --send", "doctor --model", "doctor --model ollama:qwen3"),
)
def doctor(call: Call) -> int:
    """It sends a model no prompt, except with --model. The exit status is 1 if there is a fault."""
    try:
        with working(call, _("Checking")):
            findings = _findings(call)
    except WakefulError as error:
        subject = "store" if isinstance(error, StoreError) else "config"
        findings = [Finding(subject, "fault", str(error), _("Fix that, then run doctor again."))]
    width = max(9, *(width_of(_subject(finding)) for finding in findings))
    call.answer(to_builtins(findings), "\n".join(_finding_text(each, width) for each in findings))
    return FAILED if any(finding.level == "fault" for finding in findings) else OK


def _findings(call: Call) -> list[Finding]:
    from wakeful.agent.checkup import check_models, trial_findings

    if call.args.model is not None:
        return trial_findings(call.wake.settings, call.args.model)
    findings = call.wake.doctor(send=call.args.send)
    after = max(n for n, finding in enumerate(findings, 1) if finding.subject == "model")
    findings[after:after] = check_models(call.wake.settings)
    return findings


def _finding_text(finding: Finding, width: int) -> str:
    signs = {
        "ok": pgettext("finding", "ok"),
        "note": pgettext("finding", "note"),
        "fault": pgettext("finding", "FAULT"),
    }
    sign = fitted(signs[finding.level], max(map(width_of, signs.values())))
    label = f"{sign} {fitted(_subject(finding), width)} "
    text = indented(f"{finding.text}\n{finding.fix or ''}", " " * width_of(label))
    return label + wrapped(text, terminal_width() or sys.maxsize).lstrip()


def _subject(finding: Finding) -> str:
    names = {
        "config": pgettext("finding", "config"),
        "zone": pgettext("finding", "zone"),
        "store": pgettext("finding", "store"),
        "nodes": pgettext("finding", "server"),
        "model": pgettext("finding", "model"),
        "sandbox": pgettext("finding", "sandbox"),
        "channels": pgettext("finding", "channels"),
        "answer": pgettext("finding", "answer"),
        "context": pgettext("finding", "context"),
        "tool call": pgettext("finding", "tool call"),
        "tool result": pgettext("finding", "tool result"),
        "second turn": pgettext("finding", "second turn"),
        "usage": pgettext("finding", "usage"),
    }
    return names.get(finding.subject, finding.subject)
