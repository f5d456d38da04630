"""`peek`: what a watch would see."""

from wakeful.cli.command import Call, argument, command
from wakeful.cli.job_options import OPTIONS, given_options, key_of
from wakeful.language import N_
from wakeful.text import items as words
from wakeful.views.reports import peek_view


@command(
    argument(
        "source", metavar="SOURCE", help=N_("an address, a file, a folder, a pattern, mail:NAME")
    ),
    *(each for each in OPTIONS if key_of(each) in ("select", "match", "lead")),
    usage="SOURCE [options]",
    examples=(
        "peek https://example.org/feed.xml --match rust",
        "peek https://example.org/kettle --select .price",
        "peek work.ics --lead 30d",
        'peek "drop/*.pdf"',
    ),
)
def peek(call: Call) -> None:
    """Nothing is stored. A calendar shows the coming week."""
    wake = call.wake
    found = wake.peek(call.args.source, **given_options(call.args))
    text = words.peeked(found.name, found.source, found.items, wake.site.tz, wake.clock.now())
    call.answer(peek_view(found), text)
