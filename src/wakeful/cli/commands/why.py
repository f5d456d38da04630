"""`why`: what became of a job's latest due times, and what comes next."""

from wakeful.cli.command import JOB, Call, command
from wakeful.cli.output import indented
from wakeful.language import _
from wakeful.operations.receipts import title
from wakeful.views.reports import explanation_view


@command(JOB, examples=("why daily-report",))
def why(call: Call) -> None:
    explanation = call.wake.why(call.args.job)
    job, past = explanation.job, "\n".join(explanation.past) or _("No run has ended yet.")
    text = "\n".join([title(job), "", indented(past), "", *explanation.next])
    call.answer(explanation_view(explanation), text)
