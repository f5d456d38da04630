"""`doctor`: checks the set-up, and gives the fix for each fault."""

import sys

from msgspec import to_builtins

from wakeful.cli.command import FAILED, OK, Call, argument, command, switch
from wakeful.cli.output import indented, terminal_width, wrapped
from wakeful.cli.progress import working
from wakeful.errors import StoreError, WakefulError
from wakeful.operations.doctor import Finding

_SIGNS = {"ok": "ok   ", "note": "note ", "fault": "FAULT"}


@command(
    switch("--send", help="also send a test message on each channel"),
    argument(
        "--model",
        nargs="?",
        const="",
        metavar="NAME",
        help="instead, try a model with four small requests (default: the configured one)",
    ),
    examples=("doctor", "doctor --send", "doctor --model", "doctor --model ollama:qwen3"),
)
def doctor(call: Call) -> int:
    """It sends a model no prompt, except with --model. The exit status is 1 if there is a fault."""
    try:
        with working(call, "Checking"):
            findings = _findings(call)
    except WakefulError as error:
        subject = "store" if isinstance(error, StoreError) else "config"
        findings = [Finding(subject, "fault", str(error), "Put that right, then run doctor again.")]
    width = max(9, *(len(finding.subject) for finding in findings))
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
    label = f"{_SIGNS[finding.level]} {finding.subject:<{width}} "
    text = indented(f"{finding.text}\n{finding.fix or ''}", " " * len(label))
    return label + wrapped(text, terminal_width() or sys.maxsize).lstrip()
