"""What a campaign leaves: what was seen from the outside, and what the store has on record."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from proof.person import STRANGERS_WORD
from proof.sources import entries
from proof.workload import APP, OFFER, WATCHES
from wakeful.store.rows import MESSAGE, to_message

if TYPE_CHECKING:
    from proof.campaign import Campaign

REPEAT = " (this may be a repeat)"
WAKING_SECONDS = 2
"""How long a node that was frozen may take to notice that its work has gone to another."""


class Start(NamedTuple):
    run: int
    attempt: int
    name: str
    slot: float
    lane: str
    """The conversation, or else the job: whatever must do one thing at a time."""
    node: int
    at: float


class Job(NamedTuple):
    action: str
    retries: int
    has_channel: bool
    quiet: bool


class Run(NamedTuple):
    id: int
    name: str
    state: str
    attempt: int
    crashes: int
    slot: float
    last_slot: float | None
    slots: int
    result: str | None


class Message(NamedTuple):
    run: int | None
    kind: str
    name: str | None
    text: str
    deliveries: int
    """To the webhooks."""


class Hour(NamedTuple):
    expected: dict[str, str]
    """Each thing that was held up, and the words that a channel must have had of it."""
    heard: list[str]

    @property
    def unheard(self) -> list[str]:
        said = "\n".join(self.heard)
        return [what for what, words in self.expected.items() if words not in said]


class Handover(NamedTuple):
    items: list[str]
    passes: bool
    answer: str
    """What it was to end with, which no other hand-over has."""
    at: float


@dataclass
class Watch:
    action: str
    # From the outside.
    due: set[str]
    """Each new file, and each new entry that a stored look was served or that is still there."""
    unstored: int
    """Entries that were served only to looks that were not stored, and then left the feed."""
    unserved: int
    """Entries that came and went between two looks."""
    handovers: list[Handover]
    # From the store.
    results: list[str]
    """Of the runs that are done."""


@dataclass
class Chat:
    # From the outside.
    notes: list[str]
    errands: list[str]
    presses: Counter[tuple[str, str]]
    strangers_messages: int
    connections: int
    heard: Counter[str]
    received: list[str]
    # From the store.
    effects: Counter[tuple[str, str]]
    """Reminders added, plans approved and further runs, each under the word that asks for it."""
    expired: list[str]
    """The reviews that lapsed in a clock leap."""
    strangers_traces: list[str]


@dataclass
class Evidence:
    # From the outside.
    acknowledged: list[str]
    refusals: int
    recurring: dict[str, tuple[float, int]]
    cutoff: float
    starts: list[Start]
    ends: dict[tuple[int, int], float]
    commands: Counter[str]
    received: list[tuple[str, str]]
    killed: dict[int, float]
    clients_killed: int
    frozen: list[tuple[int, float, float]]
    """The freezes that can cost a node its work, which is none on SQLite."""
    dealt: Counter[str]
    troubles: list[str]
    hours: list[Hour]
    # From the store.
    jobs: dict[str, Job]
    runs: list[Run]
    messages: list[Message]
    chat: Chat
    """The jobs that it is about are left out of the rest."""
    watches: dict[str, Watch]


def gather(campaign: "Campaign", cutoff: float) -> Evidence:
    seen, fleet, rows = campaign.seen, campaign.fleet, campaign.wake.store.db.rows
    # A sender that is killed can leave half of a request.
    accepted = campaign.hook.accepted + campaign.spare_hook.accepted
    bodies = [request.json for request in accepted if request.body.endswith(b"}")]
    runs = """SELECT r.id, j.name, r.state, attempt, crashes, slot, last_slot, count, result
              FROM runs r JOIN jobs j ON j.seq = r.job ORDER BY slot"""
    messages = f"""SELECT {MESSAGE},
                         (SELECT count(*) FROM deliveries d WHERE d.message = m.id AND channel <> ?)
                  FROM messages m"""
    specs = {name: json.loads(spec) for name, spec in rows("SELECT name, spec FROM jobs")}
    jobs = {name: _job(spec) for name, spec in specs.items() if not _is_from_chat(name, spec)}
    return Evidence(
        acknowledged=[name for (name,) in seen.acknowledged.read()],
        refusals=seen.refused.count(),
        recurring=campaign.recurring,
        cutoff=cutoff,
        starts=[Start(*fields) for fields in seen.starts.read()],
        ends={(run, attempt): at for run, attempt, at in seen.ends.read()},
        commands=Counter(name for (name,) in seen.commands.read()),
        received=[(body["title"], body["message"]) for body in bodies],
        killed=fleet.killed,
        clients_killed=fleet.clients_killed,
        frozen=fleet.frozen if campaign.server else [],
        dealt=campaign.dealt,
        troubles=campaign.troubles + fleet.accidents,
        hours=campaign.hours,
        jobs=jobs,
        runs=[Run(*row) for row in rows(runs) if row[1] in jobs],
        messages=[_message(*row) for row in rows(messages, APP)],
        chat=_chat(campaign),
        watches=gather_watches(campaign),
    )


def gather_watches(campaign: "Campaign") -> dict[str, Watch]:
    sources, watches = campaign.sources, {}
    done = """SELECT result FROM runs r JOIN jobs j ON j.seq = r.job
              WHERE j.name = ? AND r.state = 'done'"""

    def news(*versions: int) -> set[str]:
        return {entry for version in versions for entry in entries(version)} - {*entries(0)}

    for name, action in WATCHES.items():
        results = [result or "" for (result,) in campaign.wake.store.db.rows(done, name)]
        due, served = news(*sources.stored[name], sources.version), news(*sources.served[name])
        lines = campaign.seen.handovers.read()
        watches[name] = Watch(
            action=action,
            due=due | {*sources.files},
            unstored=len(served - due),
            unserved=sources.version - len(served | due),
            handovers=[Handover(*fields) for job, *fields in lines if job == name],
            results=results,
        )
    return watches


def _chat(campaign: "Campaign") -> Chat:
    person, sent, rows = campaign.person, campaign.telegram.sent, campaign.wake.store.db.rows
    said = [json.loads(spec).get("say") or "" for (spec,) in rows("SELECT spec FROM jobs")]
    effects = Counter(("remind", text) for text in said if text.startswith("errand-"))
    runs = "SELECT name, count(*) FROM runs r JOIN jobs j ON j.seq = r.job GROUP BY name"
    effects.update({("run", name): n - 1 for name, n in rows(runs) if name.startswith(OFFER)})
    decisions = rows(
        "SELECT name || ' version ' || r.version, decision FROM reviews r JOIN jobs ON seq = job"
    )
    effects.update(("approve", name) for name, decision in decisions if decision == "approved")
    return Chat(
        notes=person.notes,
        errands=person.errands,
        presses=person.presses,
        strangers_messages=person.strangers_messages,
        connections=campaign.telegram.connections,
        heard=Counter(text for (text,) in campaign.seen.heard.read()),
        received=[shown.text for shown in sent if shown.chat == "private"],
        effects=effects,
        expired=[name for name, decision in decisions if decision == "expired"],
        strangers_traces=[f"the {shown.chat} chat" for shown in sent if shown.chat != "private"]
        + [f"the table {table}" for table in _tables_with(campaign, STRANGERS_WORD)],
    )


def _tables_with(campaign: "Campaign", word: str) -> list[str]:
    rows, tables = (
        campaign.wake.store.db.rows,
        "SELECT name FROM sqlite_master WHERE type = 'table'",
    )
    if campaign.server:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    names = [name for (name,) in rows(tables)]
    assert "runs" in names
    return [name for name in names if word in repr(rows(f"SELECT * FROM {name}"))]


def _is_from_chat(name: str, spec: dict[str, Any]) -> bool:
    return name.startswith(OFFER) or (spec.get("say") or "").startswith("errand-")


def _message(*row: Any) -> Message:
    """Its text ends with the commands that it offers, as it does when it is sent."""
    stored = to_message(row[:-1])
    return Message(stored.run, stored.kind, stored.name, stored.text, deliveries=row[-1])


def _job(spec: dict[str, Any]) -> Job:
    action = next(action for action in ("say", "run", "ask") if spec.get(action))
    return Job(action, spec.get("retries", 0), bool(spec.get("to")), spec.get("quiet", False))
