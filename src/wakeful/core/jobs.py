"""A job: a schedule, one action and its policies."""

import os
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from wakeful.core.commands import command_line
from wakeful.core.grants import Grants, holds, subjects
from wakeful.core.policies import ORDINARY, POLICIES, Policy
from wakeful.core.secret_shapes import mask_shapes
from wakeful.core.watches import shown
from wakeful.timing import Schedule
from wakeful.timing.durations import parse_range

Action = Literal["say", "run", "ask"]
JobState = Literal["active", "paused", "done", "cancelled", "archived"]

LIVE: tuple[JobState, ...] = ("active", "paused")
COMMANDS = ("run", "only_if", "if_changed", "check")
"""The options that hold a command line."""
GATES = {"only_if": (), "if_changed": ("digest", "output"), "watch": ()}
"""The options that let a run act or not, each with the fields of `Memory` that it keeps."""

DEFAULT_AGENT = "default"
OWN_AGENT = "program"
"""The agent that a program passed to `Wakeful`."""

CUSTOM = "custom"
"""The provider that stands for whatever server `base_url` names."""
_NAMED_PROVIDERS = (
    *("deepseek", "qwen", "openai", "anthropic", "gemini", "openrouter", "moonshot", "zai"),
    *("xai", "groq", "cerebras", "together", "fireworks", "azure", "ollama"),
)
_OTHER_NAMES = {"google": "gemini", "moonshotai": "moonshot", "alibaba": "qwen"}
"""What pydantic-ai calls them."""

DEFAULT_TIMEOUT = 3600.0


class WebhookSecrets(Struct, frozen=True, omit_defaults=True, gc=False):
    url: str
    signing: str | None = None

    def __repr__(self) -> str:
        return "WebhookSecrets(…)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []


class Spec(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What was asked for, checked and in one spelling. It is stored as JSON."""

    when: str
    tz: str
    workdir: str
    say: str | None = None
    run: str | None = None
    ask: str | None = None

    calendar: str | None = None
    hours: str | None = None
    until: str | None = None
    times: int | None = None
    days_match: Literal["any", "all"] = "any"
    recurring: bool | None = None
    durable: bool = True
    local_tz: bool = False
    """Whether `tz` follows the setting."""
    jitter: float | None = None
    pace: str | None = None

    missed: Literal["once", "all", "skip"] = "once"
    overlap: Literal["skip", "queue", "replace"] = "skip"
    timeout: float = DEFAULT_TIMEOUT
    retries: int = 0

    only_if: str | None = None
    if_changed: str | None = None
    check: str | None = None
    sandbox: bool = False
    branch: bool = False
    watch: tuple[str, ...] = ()
    select: str | None = None
    match: str | None = None
    lead: float | None = None

    conversation: str | None = None
    agent: str | None = None
    model: str | None = None
    max_tokens: int | None = None
    max_usd: float | None = None
    allow: Grants = ()
    review: bool = False

    to: tuple[str, ...] = ()
    quiet: bool = False
    nag: float | None = None
    label: str | None = None

    routine: str | None = None
    """The name of the built-in behaviour that performs the job."""
    routine_data: str | None = None
    """JSON of a type that the routine declares. Nothing else reads it."""
    webhook: WebhookSecrets | None = None
    origin: str | None = None
    """The key of the conversation that made the job, and so sees what it sends."""
    source: str | None = None
    """The file that the job was applied or imported from."""
    proposed: Grants = ()
    """Grants that were asked for, and that no person has given."""
    model_wrote: tuple[str, ...] = ()
    """Those of `COMMANDS` that no person wrote."""
    path: str | None = None
    host: str | None = None
    given: dict[str, str | bool | int | float] | None = None
    """The given options that could be taken for defaults. None in a job from format 1."""

    @property
    def action(self) -> Action:
        return "ask" if self.ask else "run" if self.run else "say"

    @property
    def text(self) -> str:
        return self.ask or self.shown_run or self.say or ""

    @property
    def shown_run(self) -> str | None:
        """`run` as it is shown. A command that came from a crontab may hold its passwords."""
        imported = self.source and not self.source.endswith(".toml")
        return mask_shapes(self.run) if self.run and imported else self.run

    @property
    def shown_watch(self) -> tuple[str, ...]:
        """`watch` as it is shown. An address may hold a password."""
        return tuple(map(shown, self.watch))

    @property
    def pace_bounds(self) -> tuple[timedelta, timedelta] | None:
        return parse_range(self.pace) if self.pace else None

    @property
    def agent_name(self) -> str:
        """The name under which a node offers the agent that this job needs."""
        if self.agent:
            return self.agent
        return f"model:{provider_of(self.model)}" if self.model else DEFAULT_AGENT

    @property
    def policy(self) -> Policy:
        return POLICIES.get(self.routine, ORDINARY) if self.routine else ORDINARY

    @property
    def gated(self) -> bool:
        return bool(self.only_if or self.if_changed or self.watch)

    @property
    def privileged(self) -> bool:
        """Whether the job can do anything that a person had to allow."""
        own_commands = (getattr(self, name) for name in COMMANDS if name not in self.model_wrote)
        return bool(self.allow or self.watch) or any(own_commands)

    def sandboxes(self, option: str) -> bool:
        """Whether one of `COMMANDS` is confined: by choice, or since a model has a part in it."""
        by_model = option in self.model_wrote or bool(self.ask and "write" in self.allow)
        return self.sandbox or by_model

    @property
    def search_path(self) -> str:
        return self.path or os.environ.get("PATH", os.defpath)

    @property
    def model_writes(self) -> bool:
        """Whether a model that is kept to the sandbox may change the workdir."""
        confined = "write" in self.allow and "host" not in self.allow
        return confined and not self.branch and bool(self.ask or self.model_wrote)

    def host_commands(self, *, sandbox: bool = False) -> list[str]:
        """The stored lines that run outside the sandbox, or that would even with that option."""
        if self.policy.transient:
            return []
        lines = [
            line
            for option in COMMANDS
            if (line := getattr(self, option))
            and (not (sandbox or self.sandboxes(option)) or holds(self.allow, f"command:{line}"))
        ]
        return lines + subjects(self.allow, "command") if self.allow else lines

    def confined_commands(self) -> list[str]:
        """The other stored lines, apart from an action that a model wrote for itself."""
        options = (key for key in COMMANDS if key != "run" or key not in self.model_wrote)
        on_host = self.host_commands()
        return [line for key in options if (line := getattr(self, key)) and line not in on_host]


class Objection(Struct, frozen=True, gc=False):
    """A plan or a result that a person rejected or sent back."""

    run: int
    at: datetime
    subject: str
    decision: Literal["rejected", "rework"]
    text: str
    reason: str | None


class Repeat(Struct, frozen=True, gc=False):
    """A run's message that is to be sent again."""

    run: int
    text: str
    markdown: bool
    due: datetime
    nags: int
    """How many more times it comes unasked. With none left, it goes on record as unconfirmed."""
    snoozed: bool = False


class Memory(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """The bounded state that one run of a job leaves for the next."""

    result: str | None = None
    notes: str | None = None
    objections: tuple[Objection, ...] = ()
    """The latest few, oldest first."""
    raised: tuple[str, ...] = ()
    """The notices of the last run, sent or not."""
    reported: tuple[tuple[datetime, str], ...] = ()
    """The latest notices that were sent."""
    lacked: Grants = ()
    """Missing grants that the owner has heard of."""
    digest: str | None = None
    output: str = ""
    """What `if_changed` printed for the last successful run; `digest` is its hash."""
    failures: int = 0
    failing_since: datetime | None = None
    """None again after a person has resumed or edited the job, so that a failure is news."""
    gate_failed: bool = False
    """Whether each failure came before the action, so that a gate which answers ends them."""
    error: str | None = None
    heard: str | None = None
    """The last error that the owner was told of."""
    alerted: tuple[datetime, ...] = ()
    """When they were lately told of one."""
    working_since: datetime | None = None
    """When it last recovered, until that has lasted."""
    relapses: int = 0
    """How often it has failed again soon after recovering."""
    resting_until: datetime | None = None
    looks: int = 0
    """How often the job has used `check_again`."""
    uncharted: int | None = None
    """The year without official holiday dates that the owner has heard of."""
    paused_until: datetime | None = None
    repeats: tuple[Repeat, ...] = ()
    outside_text: bool = False
    """Whether its words, notes or past results may hold text that its definition does not show
    to be from outside."""


class Job(Struct, gc=False):
    seq: int
    """The store's own number for the job. People use `id` or `name`."""
    id: str
    name: str
    state: JobState
    spec: Spec
    schedule: Schedule
    next: datetime | None
    created: datetime
    fired: int = 0
    memory: Memory = Memory()
    node: str | None = None
    """The node with which a job that is not durable ends."""
    waits_for: str | None = None
    """The event that fires a job which the clock does not."""

    @property
    def when(self) -> str:
        return self.spec.when

    @property
    def tz(self) -> str:
        return self.spec.tz

    @property
    def description(self) -> str:
        return self.schedule.describe()

    @property
    def conversation(self) -> str | None:
        """The key of the conversation that the job's turns enter."""
        name = self.spec.conversation
        return conversation_key(name, self.spec.workdir) if name and self.spec.ask else None

    @property
    def counts_passes(self) -> bool:
        """Whether `times` counts the runs that pass a gate, and not those that are queued."""
        return bool(self.schedule.times and self.spec.gated)

    @property
    def again(self) -> datetime | None:
        """When a message of it is next sent again."""
        coming = (each.due for each in self.memory.repeats if each.snoozed or each.nags)
        return min(coming, default=None)

    @property
    def deferred_at(self) -> datetime | None:
        """When time alone next changes it, apart from firing it."""
        memory, overrides = self.memory, self.schedule.overrides
        if not (memory.repeats or memory.paused_until or overrides):
            return None
        due = [each.unrecorded[0] for each in overrides if each.unrecorded and self.state in LIVE]
        if self.state == "paused":
            due += filter(None, [memory.paused_until])
        elif self.state in ("active", "done"):
            due += (each.due for each in memory.repeats)
        return min(due, default=None)

    def command(self, verb: str, *arguments: str) -> str:
        """A command line about this job that can be pasted."""
        return command_line(self.name, self.id, verb, *arguments)

    def allow_command(self, *grants: str) -> str:
        wanted = sorted({*self.spec.allow, *grants})
        return self.command("edit", *(word for grant in wanted for word in ("--allow", grant)))


def provider_of(model: str) -> str:
    prefix = model.partition(":")[0]
    return prefix if prefix in _NAMED_PROVIDERS else _OTHER_NAMES.get(prefix, CUSTOM)


def conversation_key(name: str, workdir: str) -> str:
    return f"{name}@{workdir}"


def split_conversation(key: str) -> tuple[str, str]:
    """The name and the workdir."""
    name, _, workdir = key.partition("@")
    return name, workdir
