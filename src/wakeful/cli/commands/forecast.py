"""`forecast`: the coming days, and what they may cost."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from wakeful.cli.command import Call, argument, command
from wakeful.cli.descriptions import about
from wakeful.cli.output import one_line
from wakeful.cli.progress import working
from wakeful.language import N_, _, ngettext, pgettext
from wakeful.operations.forecast import Day, Forecast, Outlook
from wakeful.operations.usage import cost_text
from wakeful.store.ledger import Spending
from wakeful.timing.display import format_date
from wakeful.views.reports import forecast_view

SHOWN = 30
"""Lines under one heading. `--json` has the rest."""


@command(
    argument("--days", type=int, default=7, metavar="N", help=N_("how far ahead (default: 7)")),
    examples=("forecast", "forecast --days 30"),
)
def forecast(call: Call) -> None:
    with working(call, _("Forecasting")):
        found = call.wake.forecast(call.args.days)
    if call.args.json:
        call.answer(forecast_view(found), "")
    else:
        call.answer(None, "\n\n".join(_sections(found, call.args.days)))


def _sections(found: Forecast, days: int) -> Iterator[str]:
    if found.outlooks:
        form = ngettext(
            "Agenda for the next 24 hours ({tz})", "Agenda for the next {days} days ({tz})", days
        )
    else:
        form = ngettext(
            "Nothing is due for the next 24 hours ({tz})",
            "Nothing is due for the next {days} days ({tz})",
            days,
        )
    yield form.format(days=days, tz=found.tz)
    for day in found.days:
        if day.fires or day.flags:
            yield _section(format_date(day.date, year=False), _agenda(day, found.tz))
    if frequent := [outlook for outlook in found.outlooks if not outlook.slots]:
        yield _section(
            _("Often"),
            [
                about(o.job.name, pgettext("clauses", ", ").join([o.job.description, _times(o)]))
                for o in frequent
            ],
        )
    if found.on_events:
        yield _section(
            _("On events"), [about(job.name, job.description) for job in found.on_events]
        )
    if asking := [outlook for outlook in found.outlooks if outlook.job.spec.ask]:
        asking.sort(key=lambda outlook: -(outlook.tokens or 0))
        lines = [about(outlook.job.name, _expected(outlook)) for outlook in asking]
        yield _section(
            _("Expected use of models: {total}").format(total=_total(found, asking)), lines
        )
    if found.flags:
        yield "\n".join(f"! {flag}" for flag in found.flags[:SHOWN])


def _agenda(day: Day, tz: str) -> list[str]:
    zone = ZoneInfo(tz)
    fires = (
        f"{at.astimezone(zone):%H:%M}  {job.name}  {job.spec.action}: {one_line(job.spec.text, 40)}"
        for at, job in day.fires[:SHOWN]
    )
    more = [_more(len(day.fires) - SHOWN)] if len(day.fires) > SHOWN else []
    return [*(f"! {flag}" for flag in day.flags[:5]), *fires, *more]


def _section(heading: str, lines: list[str]) -> str:
    if len(lines) > 2 * SHOWN:
        lines = [*lines[:SHOWN], _more(len(lines) - SHOWN)]
    return "\n  ".join([heading, *lines])


def _times(outlook: Outlook) -> str:
    return ngettext("{count:,} run", "{count:,} runs", outlook.count).format(count=outlook.count)


def _more(count: int) -> str:
    return "… " + _("and {count:,} more").format(count=count)


def _expected(outlook: Outlook) -> str:
    if outlook.tokens is None:
        return _("{runs}, no earlier runs to estimate from").format(runs=_times(outlook))
    cost = cost_text(Spending(known_usd=outlook.usd or 0, unpriced=outlook.usd is None))
    return _("{runs}, about {tokens:,} tokens, cost {cost}").format(
        runs=_times(outlook), tokens=outlook.tokens, cost=cost
    )


def _total(found: Forecast, asking: list[Outlook]) -> str:
    if all(outlook.tokens is None for outlook in asking):
        return _("unknown")
    partly = any(outlook.tokens is None for outlook in asking)
    cost = cost_text(Spending(known_usd=found.usd, unpriced=sum(o.usd is None for o in asking)))
    form = (
        _("over {tokens:,} tokens, cost {cost}")
        if partly
        else _("about {tokens:,} tokens, cost {cost}")
    )
    return form.format(tokens=found.tokens, cost=cost)
