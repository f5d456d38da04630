"""The table of a job's options.

The command line, the API, the form and job files are made from it. To add an option, give it a
row here, and a field with its default in `Spec`.
"""

import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, TypedDict

from msgspec import NODEFAULT, Struct
from msgspec.structs import replace

from wakeful.core.jobs import Spec
from wakeful.errors import Refused
from wakeful.language import N_, option_name

Kind = Literal[
    "text",  # Taken as typed, so "none" does not clear it.
    "word",
    "name",  # One short line, which becomes part of a key.
    "guard",  # Never empty: that may be an unset variable, and the job would go unguarded.
    "count",
    "amount",
    "duration",
    "switch",
    "choice",
    "grants",
    "channels",
    "sources",
]
LISTS: frozenset[Kind] = frozenset({"grants", "channels", "sources"})
Place = Literal["cli", "api", "form", "file", "tool"]
"""Where an option is offered. Python takes them all."""

PEOPLE: frozenset[Place] = frozenset({"cli", "api", "form", "file"})
ALL: frozenset[Place] = PEOPLE | {"tool"}
PROGRAMS: frozenset[Place] = frozenset()

_defaults = zip(Spec.__struct_fields__[::-1], Spec.__struct_defaults__[::-1], strict=False)
DEFAULTS: dict[str, Any] = {key: value for key, value in _defaults if value is not NODEFAULT}


class Option(Struct, frozen=True):
    kind: Kind
    group: str = ""
    value: str = ""
    """What stands for its value in the help."""
    title: str = ""
    """Its label in the form."""
    help: str = ""
    places: frozenset[Place] = PEOPLE
    choices: dict[str, str] = {}
    """The form's words for each value."""
    flag: str = ""
    """Its flag, if that is not its name."""
    for_ask: bool = False
    """Whether only a job that calls a model takes it."""
    planned: bool = False
    """Whether a change to it outdates a plan."""
    derived: bool = False
    """Whether its default depends on other options, or on where the job is made."""
    name: str = ""

    @property
    def default(self) -> Any:
        return DEFAULTS.get(self.name)


# fmt: off
class Options(TypedDict, total=False):
    """`None` means the default."""

    say: Annotated[str | None, Option(
        "text", "action", "TEXT", "", N_("send this text"), ALL, planned=True)]
    run: Annotated[str | None, Option(
        "text", "action", "COMMAND", "", N_("run this command, as you"), ALL, planned=True)]
    ask: Annotated[str | None, Option(
        "text", "action", "PROMPT", "", N_("give the agent this prompt"), ALL, planned=True)]

    name: Annotated[str | None, Option(
        "text", "identity", "NAME", N_("Name"), N_("default: made from what it does"), ALL)]
    workdir: Annotated[str | os.PathLike[str] | None, Option(
        "text", "identity", "FOLDER", N_("Folder"), N_("where it works (default: here)"),
        planned=True, derived=True)]
    label: Annotated[str | None, Option(
        "name", "identity", "LABEL", N_("Label"), N_("run only on a machine that has this label"))]

    tz: Annotated[str | None, Option(
        "word", "time", "ZONE", N_("Time zone"),
        N_("such as Asia/Shanghai, or local to follow yours"), ALL, derived=True)]
    calendar: Annotated[str | None, Option(
        "word", "time", "CODE", N_("Calendar"), N_("skip this country's days off: CN, US, DE-BY"),
        ALL)]
    hours: Annotated[str | None, Option(
        "word", "time", "RANGE", N_("Only between"),
        N_("run only within these hours: 08:00-22:00"), ALL)]
    until: Annotated[str | datetime | None, Option(
        "word", "time", "WHEN", N_("End at"), N_("end then, such as 2030-06-30"), ALL)]
    times: Annotated[int | None, Option(
        "count", "time", "N", N_("End after"), N_("end after that many runs"), ALL)]
    days_match: Annotated[Literal["any", "all"] | None, Option(
        "choice", "time", "", N_("Cron's day and weekday"),
        N_("whether cron's day and weekday must both match"),
        choices={"any": N_("Either matches"), "all": N_("Both must match")})]
    recurring: Annotated[bool | None, Option(
        "switch", "time", "", "", N_("run only once, at the schedule's next time"), ALL - {"form"},
        flag="--once")]

    missed: Annotated[Literal["once", "all", "skip"] | None, Option(
        "choice", "policies", "", N_("After missed times"),
        N_("what to do about missed runs (default: once)"), ALL,
        choices={"once": N_("Run once"), "all": N_("Run them all"), "skip": N_("Skip them")})]
    overlap: Annotated[Literal["skip", "queue", "replace"] | None, Option(
        "choice", "policies", "", N_("If the last run has not ended"),
        N_("if the last run has not ended (default: skip)"), derived=True,
        choices={"skip": N_("Skip this one"),
                 "queue": N_("Queue this one"),
                 "replace": N_("Replace it")})]
    jitter: Annotated[str | float | timedelta | None, Option(
        "duration", "policies", "DURATION", N_("Random delay"),
        N_("start each run up to this much later"), ALL)]
    pace: Annotated[str | None, Option(
        "word", "policies", "RANGE", N_("Agent's own pace"),
        N_("let the agent choose each next time within these bounds: 5m-2h"), ALL, for_ask=True)]
    timeout: Annotated[str | float | timedelta | None, Option(
        "duration", "policies", "DURATION", N_("Time limit"), N_("for a run (default: 1h)"))]
    sandbox: Annotated[bool | None, Option(
        "switch", "policies", "", N_("Its commands run"), N_("keep its commands to its grants"),
        choices={"": N_("As you, unless its model may write"),
                 "yes": N_("In the sandbox, with its grants")}, planned=True)]
    branch: Annotated[bool | None, Option(
        "switch", "policies", "", N_("Its changes go"),
        N_("work in a git worktree, and commit to a new branch if the check passes"), ALL,
        choices={"": N_("Into its folder"), "yes": N_("To a new git branch")}, planned=True)]
    retries: Annotated[int | None, Option(
        "count", "policies", "N", N_("Retries"), N_("further tries after a failure (default: 0)"))]

    watch: Annotated[str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None, Option(
        "sources", "watching", "SOURCE", N_("Watch"),
        N_("run only for what is new in a feed, page, calendar, folder or mail:NAME"), ALL,
        planned=True)]
    select: Annotated[str | None, Option(
        "word", "watching", "SELECTOR", N_("Part of the page"),
        N_("watch only this part of a page (CSS) or of JSON (a path)"), ALL, planned=True)]
    match: Annotated[str | None, Option(
        "word", "watching", "TEXT", N_("Only items with"),
        N_("report only items that contain this text"), ALL, planned=True)]
    lead: Annotated[str | float | timedelta | None, Option(
        "duration", "watching", "DURATION", N_("Time before events"),
        N_("report a calendar's events this much earlier"), ALL)]

    only_if: Annotated[str | None, Option(
        "guard", "conditions", "COMMAND", N_("Only if"),
        N_("run only if this command exits with 0"), ALL, flag="--if", planned=True)]
    if_changed: Annotated[str | None, Option(
        "guard", "conditions", "COMMAND", N_("Only if changed"),
        N_("run only if this command prints something new"), ALL, planned=True)]
    check: Annotated[str | None, Option(
        "guard", "conditions", "COMMAND", N_("Check afterwards"),
        N_("the run fails unless this exits with 0 afterwards"), ALL, planned=True)]
    signing_secret: Annotated[str | None, Option(
        "guard", "conditions", "SECRET", N_("Webhook signing secret"),
        N_("the webhook accepts only requests signed with this"), PEOPLE - {"file"})]

    conversation: Annotated[str | None, Option(
        "name", "agent", "NAME", N_("Conversation"),
        N_("run in this conversation (default: a new one each time)"))]
    agent: Annotated[str | None, Option(
        "name", "agent", "NAME", N_("Agent program"),
        N_("claude, codex, gemini, or one from the config"), for_ask=True, planned=True,
        derived=True)]
    model: Annotated[str | None, Option(
        "word", "agent", "MODEL", N_("Model"), N_("such as deepseek:deepseek-flash"), ALL,
        for_ask=True, planned=True)]
    max_tokens: Annotated[int | None, Option(
        "count", "agent", "N", N_("Most tokens"), N_("for each run"), for_ask=True)]
    max_usd: Annotated[float | None, Option(
        "amount", "agent", "USD", N_("Most dollars"), N_("for each run"), for_ask=True)]
    allow: Annotated[str | Sequence[str] | None, Option(
        "grants", "agent", "GRANT", N_("Grants"),
        N_("write, read:PATH, env:NAME, net:HOST, net, command:TEXT, mcp:NAME[:TOOL] or host"),
        ALL, planned=True)]
    review: Annotated[bool | None, Option(
        "switch", "agent", "", N_("Review"), N_("approve a plan before it acts"), ALL,
        choices={"": N_("Only for a prompt that runs now"),
                 "yes": N_("Wait for my approval"),
                 "no": N_("Act without approval")}, planned=True, derived=True)]

    to: Annotated[str | Sequence[str] | None, Option(
        "channels", "output", "CHANNEL", N_("Send results to"), N_("where results go"), ALL,
        planned=True)]
    quiet: Annotated[bool | None, Option(
        "switch", "output", "", N_("What is sent"), N_("send only notices and failures"), ALL,
        choices={"no": N_("Every result"), "yes": N_("Only notices and failures")}, planned=True)]
    nag: Annotated[str | float | timedelta | None, Option(
        "duration", "output", "DURATION", N_("Repeat until done"),
        N_("send the result again this often, until you confirm it"), ALL)]

    accept_sharing: Annotated[bool | None, Option(
        "switch", help="accept that the job shares its folder", places=frozenset({"api", "form"}))]
    durable: Annotated[bool | None, Option("switch", places=frozenset({"tool"}))]
    origin: Annotated[str | None, Option("text", places=PROGRAMS, derived=True)]
    source: Annotated[str | None, Option("text", places=PROGRAMS)]
    routine: Annotated[str | None, Option("text", places=PROGRAMS)]
    routine_data: Annotated[str | None, Option("text", places=PROGRAMS)]
# fmt: on


OPTIONS: dict[str, Option] = {
    name: replace(row.__metadata__[0], name=name) for name, row in Options.__annotations__.items()
}
NAMES = frozenset({"when", *OPTIONS})
ACTIONS = tuple(name for name, option in OPTIONS.items() if option.group == "action")
TIMING = ("when", *(name for name, option in OPTIONS.items() if option.group == "time"))
FOR_ASK = tuple(name for name, option in OPTIONS.items() if option.for_ask)
FOR_WATCH = ("select", "match", "lead")
DERIVED = tuple(name for name, option in OPTIONS.items() if option.derived)


def offered(place: Place) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if place in option.places}


def refused(key: str, sentence: str, **values: object) -> Refused:
    """A refusal of one option, which the sentence calls `{key}`."""
    return Refused(sentence.format(key=option_name(key), **values)).about(key)
