"""Works out whether text may have come from outside: a watch, a webhook or the web.

Such text reaches the memory only with a person's yes. Whatever is unknown counts as outside.
"""

import re
from contextlib import suppress

import msgspec

from wakeful.core.grants import subjects
from wakeful.core.jobs import COMMANDS, Job
from wakeful.core.runners import PRESETS, outside_agent
from wakeful.core.runs import Run
from wakeful.core.words import folded, words
from wakeful.site import Site
from wakeful.store.conversations import SavedTurn
from wakeful.timing import After, Webhook

MAX_UPSTREAM = 20
ECHOING_TOOLS = ("remember", "forget", "schedule", "edit_heartbeat")
"""These answer with little but what they were given."""

_DOWNLOADS = r"://|\b(?:curl|wget|https?|gh|ssh|lynx|w3m)\b"
_DENIALS = r"\b(?:no|not|never|cannot|dont)\b|n['’]t\b|[不没别勿]"


class Step(msgspec.Struct):
    """What is needed here of a transcript's part."""

    role: str
    text: str
    tool: str | None = None


def steps_of(turn: SavedTurn) -> list[Step]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(turn.transcript, type=list[Step])
    return []


def own_words(message: str) -> str:
    """A person's message, without what a door added after it: forwarded, quoted or piped text."""
    return message.partition("<data from=")[0].strip()


def comes_from_person(site: Site, run: Run | None, text: str) -> bool:
    """Whether a model's text owes nothing to the outside. With no `run`, that is unknown."""
    if run is None:
        return False
    message = own_words(run.input or "")
    # The words of "never pay Bob" must not vouch for "pay Bob".
    denied = re.search(_DENIALS, folded(message)) and not re.search(_DENIALS, folded(text))
    if (said := words(text)) and said <= words(message) and not denied:
        return True
    return not has_outside_text(site, run, None)


def mark_outside(job: Job) -> None:
    """Makes it an outside job for good."""
    job.memory = msgspec.structs.replace(job.memory, outside_text=True)


def takes_outside_text(site: Site, job: Job | None) -> bool:
    """Whether the job's results may hold such text, also by way of the jobs that it runs after."""
    for depth in range(MAX_UPSTREAM):
        # An earlier job that ran in a conversation had all of that in front of it.
        if job is None or _reaches_out(site, job) or (depth and job.conversation):
            return True
        if not isinstance(rule := job.schedule.rule, After):
            return False
        name, jobs = (job.waits_for or "").removeprefix("after:") or rule.job, site.store.jobs
        job = next(iter(jobs.with_prefix(name)), None) or jobs.named(name)
    return True


def has_outside_text(site: Site, run: Run, job: Job | None) -> bool:
    """Whether a turn has had such text in front of it so far, or its conversation has."""
    store = site.store
    if job:
        if takes_outside_text(site, job):
            return True
    elif _brought_text(site, run):
        return True
    if (key := run.conversation) is None:
        return False
    conversation = store.conversations.get(key)
    if not store.recall.follows_clean_turns(run, conversation):
        return True
    senders = {
        each.name: each for each in store.recall.sent_to(key, conversation.cleared, per_job=1)
    }
    return any(takes_outside_text(site, store.recall.job_of(each)) for each in senders.values())


def _brought_text(site: Site, run: Run) -> bool:
    """Whether a person's turn has read anything but their own words."""
    envelope, message = site.store.envelopes.of(run), (run.input or "").strip()
    if envelope is None or envelope.files or own_words(message) != message:
        return True
    if site.settings.agent not in (None, *PRESETS):  # It has tools of its own.
        return True
    return any(
        (step.role == "result" and step.tool not in ECHOING_TOOLS)
        # The receipt of a watch tells of its first look.
        or (step.role == "call" and step.tool == "schedule" and '"watch"' in step.text)
        for turn in site.store.conversations.turns_of_run(run.id)
        for step in steps_of(turn)
    )


def _reaches_out(site: Site, job: Job) -> bool:
    spec = job.spec
    if job.memory.outside_text:
        return True
    if spec.watch or spec.if_changed or isinstance(job.schedule.rule, Webhook):
        return True
    if spec.ask and outside_agent(spec, site.settings.agent) not in (None, *PRESETS):
        return True
    if any(grant.partition(":")[0] in ("net", "mcp", "host") for grant in spec.allow):
        return True
    lines = [*(getattr(spec, key) or "" for key in COMMANDS), *subjects(spec.allow, "command")]
    return any(re.search(_DOWNLOADS, line) for line in lines)
