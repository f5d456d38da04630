"""`when`: what a schedule means. It opens no store and calls no model."""

from wakeful.cli.command import Call, argument, command
from wakeful.cli.job_options import TIME, given_options
from wakeful.cli.output import GAP, fitted, width_of
from wakeful.clock import Clock
from wakeful.config.settings import Home
from wakeful.language import N_, _
from wakeful.operations.previews import preview
from wakeful.timing import format_instant, format_relative
from wakeful.views.reports import preview_view


@command(
    argument("when", nargs="*", metavar="WHEN", help=N_("a phrase in English or Chinese, or cron")),
    argument(
        "--from", dest="start", metavar="INSTANT", help=N_("as if it were then: 2027-03-10T08:00")
    ),
    argument(
        "-n", type=int, default=5, metavar="N", help=N_("how many times to list (default: 5)")
    ),
    *TIME,
    usage="WHEN [options]",
    examples=(
        "when first Monday of the month at 10:00",
        'when "30 2 * * *" --tz America/New_York --from 2027-03-12',
        "when 每个工作日下午6点 --calendar CN -n 10",
    ),
)
def when(call: Call) -> None:
    """Nothing is stored."""
    args, lent = call.args, call.lent
    settings, clock = (lent.settings, lent.clock) if lent else (Home().settings(), Clock())
    found = preview(
        " ".join(args.when), settings, clock.now(), given_options(args), args.start, args.n
    )
    schedule = found.schedule
    dates = [format_instant(slot, schedule.tz, now=None) for slot in found.slots]
    size = max(map(width_of, dates), default=0)
    lines = [
        f"{GAP}{fitted(date, size)}{GAP}{format_relative(slot, found.now)}"
        for date, slot in zip(dates, found.slots, strict=True)
    ]
    heading = _("{description} ({tz})").format(description=schedule.describe(), tz=schedule.tz)
    call.answer(preview_view(found), "\n".join([heading, *found.notes, *lines]))
