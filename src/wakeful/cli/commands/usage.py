"""`usage`: what has been spent, by job and by day."""

from collections.abc import Mapping
from itertools import islice

from wakeful.cli.command import Call, argument, command
from wakeful.cli.output import table
from wakeful.cli.progress import working
from wakeful.language import N_, _
from wakeful.operations.usage import cost_text, tokens_text
from wakeful.store.ledger import Spending
from wakeful.views.reports import usage_view

SHOWN = 30
"""Jobs in the table. `--json` has the rest."""


@command(
    argument("--days", type=int, default=30, metavar="N", help=N_("how far back (default: 30)")),
    examples=("usage", "usage --days 1"),
)
def usage(call: Call) -> None:
    with working(call, _("Adding up")):
        statement = call.wake.usage(call.args.days)
    if call.args.json:
        return call.answer(usage_view(statement), "")
    today = statement.today
    sections = [
        _(
            "Today: {used} of {daily_tokens:,} tokens; cost {cost}, with a limit of ${daily_usd:g}."
        ).format(
            used=tokens_text(today),
            daily_tokens=statement.daily_tokens,
            cost=cost_text(today),
            daily_usd=statement.daily_usd,
        )
    ]
    if statement.by_day:
        dearest = islice(statement.by_job.items(), SHOWN)
        by_job = _spent(_("JOB"), {name or _("(your messages)"): spent for name, spent in dearest})
        if (left := len(statement.by_job) - SHOWN) > 0:
            by_job += "\n" + _("… and {count:,} more, which --json lists").format(count=left)
        sections += [by_job, _spent(_("DAY"), statement.by_day)]
    if estimated := sum(spent.estimated_tokens for spent in statement.by_day.values()):
        note = _("~ includes estimates: {tokens} tokens in all that no provider has reported.")
        sections.append(note.format(tokens=f"{estimated:,}"))
    return call.answer(None, "\n\n".join(sections))


def _spent(head: str, rows: Mapping[str, Spending]) -> str:
    cells = ((key, f"{s.requests:,}", tokens_text(s), cost_text(s)) for key, s in rows.items())
    return table((head, _("REQUESTS"), _("TOKENS"), _("COST")), cells)
