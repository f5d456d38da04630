"""What a person agrees to when they say yes to a job. Every front end shows these sentences."""

from collections.abc import Sequence

from msgspec import Struct

from wakeful.core.choices import for_review
from wakeful.core.controls import spelled_out
from wakeful.core.grants import describe_grants, describe_limits, holds, subjects
from wakeful.core.jobs import OWN_AGENT, Job, Spec, split_conversation
from wakeful.core.messages import INWARD, LAST, MAIN
from wakeful.core.runners import PRESETS, outside_agent, unconfined
from wakeful.core.runs import Review
from wakeful.core.watches import place_of, shown
from wakeful.language import N_, _, joined
from wakeful.text.choices import with_commands

MARGIN = "  > "
"""Starts each line of quoted text, so that none can pass for a line of wakeful's own."""

_SIDE_COMMANDS = {
    "only_if": N_("--if command"),
    "if_changed": N_("--if-changed command"),
    "check": N_("check"),
}
_LABELS = {
    "only_if": N_("Only if"),
    "if_changed": N_("If changed"),
    "check": N_("Check"),
    "run": N_("Command"),
    "say": N_("Text"),
    "ask": N_("Prompt"),
}


class Surroundings(Struct, frozen=True):
    """What a job's terms depend on, apart from the job. `Reviews.surroundings` gathers it."""

    default_channels: Sequence[str]
    followers: Sequence[Job]
    """Every job that runs after it, directly or not."""
    exposure: Sequence[str]
    """Sentences on where its reach differs from its grants, in its folder and on this machine."""


def job_terms(job: Job, around: Surroundings) -> list[str]:
    """The terms on which a job does its work. Nothing is cut, and quoted text comes last."""
    spec = job.spec
    folder_named = spec.run or (spec.ask and spec.agent != OWN_AGENT)
    lines = [
        *_worker(spec),
        *permissions(spec),
        *([] if folder_named else [_("Its folder is {folder}.").format(folder=spec.workdir)]),
        destination(job, around.default_channels),
        *_followers(around),
        *around.exposure,
    ]
    return [*map(one_line, lines), *_texts(spec)]


def review_terms(job: Job, review: Review, around: Surroundings) -> list[str]:
    if review.phase == "plan":
        return job_terms(job, around)
    return [_("The work has been done."), *map(one_line, _followers(around))]


def permissions(
    spec: Spec, default_agent: str | None = None, *, most: int | None = None
) -> list[str]:
    """What the job's agent and each of its commands can reach. It names `most` sources."""
    lines, limited = _watches(spec, most), False
    outside, may = outside_agent(spec, default_agent), describe_grants(spec.allow)
    if outside in PRESETS:
        lines.append(_("{agent} does the work, with its own login.").format(agent=PRESETS[outside]))
    if unconfined(outside):
        sentence = _(
            'The agent "{agent}" runs as you, in {folder}, with no sandbox: it can '
            "do whatever you can. Its spending is not measured."
        )
        lines.append(sentence.format(agent=outside, folder=spec.workdir))
    elif spec.run and not _in_sandbox(spec, "run"):
        lines.append(_("It runs as you, in {folder}.").format(folder=spec.workdir))
        if spec.sandboxes("run"):
            lines.append(_("Its grants let it {may}.").format(may=may))
    elif spec.run or (spec.ask and spec.agent != OWN_AGENT):
        lines += _limits(spec)
        limited = True
    for option, name in _SIDE_COMMANDS.items():
        if not getattr(spec, option):
            continue
        if not _in_sandbox(spec, option):
            sentence = _("Its {command} runs as you, with no sandbox.")
        elif limited:
            sentence = _("Its {command} runs in the sandbox, with the same permissions.")
        else:
            sentence = _("Its {command} runs in the sandbox, and may {may}.")
        lines.append(sentence.format(command=_(name), may=may))
    return lines + _branch(spec, outside)


def uncommitted() -> str:
    return _(
        "It cannot commit, so its changes stay uncommitted in your checkout. With --branch it "
        "works in a copy, and its changes are committed to a new branch."
    )


def history_shown(repository: str) -> str:
    return _("It can also read whatever was committed to the git repository {path}.").format(
        path=repository
    )


def destination(job: Job, default_channels: Sequence[str]) -> str:
    spec = job.spec
    names = spec.to or default_channels
    places = [name for name in names if name not in INWARD]
    if LAST in names:
        places += [_("the conversation where you last spoke"), *default_channels]
    elif MAIN in names:
        places.append(_('the conversation "{name}"').format(name=MAIN))
    elif key := spec.origin or job.conversation:
        name = split_conversation(key)[0]
        if name.rpartition("-")[0] not in places:  # A chat app's conversation is named after it.
            places.append(_('the conversation "{name}"').format(name=name))
    where = _("{places} and the inbox") if places else _("the inbox (`wakeful inbox`)")
    if not spec.quiet:
        sentence = _("Its result goes to {where}.")
    elif spec.ask:
        sentence = _("It is quiet: only notices and failures go to {where}.")
    else:
        sentence = _("It is quiet: only failures go to {where}.")
    return sentence.format(where=where.format(places=", ".join(places)))


def proposal(job: Job, terms: Sequence[str]) -> str:
    """A job that a model wants to make, change or run, for the person who is asked about it."""
    review = (
        _("It shows you a plan before it acts.")
        if job.spec.review
        else _("Review is skipped: it acts without showing you a plan.")
    )
    when = _("When: {schedule} ({tz})").format(schedule=job.description, tz=job.tz)
    return "\n".join([one_line(when), review, *terms])


def under_review(job: Job, review: Review, terms: Sequence[str]) -> str:
    """A plan or a result, with its terms."""
    title = (
        _("{name} has a plan for you (version {version}):")
        if review.phase == "plan"
        else _("{name} has a result for you (version {version}):")
    ).format(name=job.name, version=review.version)
    return "\n".join([title, "", quoted(review.text), "", *terms])


def announcement(job: Job, review: Review, terms: Sequence[str]) -> str:
    """A plan or a result, with its terms and the commands that answer it."""
    return with_commands(under_review(job, review, terms), for_review(job, review))


def quoted(text: str) -> str:
    return "\n".join((MARGIN + line).rstrip(" ") for line in spelled_out(text).splitlines())


def labelled(label: str, text: str) -> str:
    """Quoted text that starts on its label's line."""
    return _("{label}: {text}").format(label=label, text=quoted(text).removeprefix(MARGIN))


def one_line(sentence: str) -> str:
    """A grant or a path can hold a line break, and a model may have written it."""
    return "\\n".join(spelled_out(sentence).splitlines())


def _worker(spec: Spec) -> list[str]:
    if spec.say:
        return [_("It sends the text below, and calls no model.")]
    if spec.agent == OWN_AGENT:
        sentence = _(
            "The agent of the program that added it does the work. wakeful cannot confine that "
            "agent, and tells it that it may {may}."
        )
        return [sentence.format(may=describe_grants(spec.allow))]
    lines = []
    if spec.ask and not spec.agent:
        # The config is not quoted, as it can change before the work starts.
        lines.append(
            _("The model {model} does the work.").format(model=spec.model)
            if spec.model
            else _("Your default model or agent does the work.")
        )
    if spec.policy.in_steps:
        lines.append(_("It works through the plan's stories. Their checks have its permissions."))
    return lines


def _branch(spec: Spec, outside: str | None) -> list[str]:
    """`branch` is no grant: it moves the job's work, and allows no more of it."""
    if not spec.branch:
        return []
    place = _(
        "Each run, with its commands, works in a fresh copy of the last commit instead of that "
        "folder. Your checkout is left alone, and its uncommitted changes are not in the copy."
    )
    free = (
        unconfined(outside)
        or spec.agent == OWN_AGENT
        or (spec.run and not _in_sandbox(spec, "run"))
    )
    if not (free or holds(spec.allow, "write") or subjects(spec.allow, "command")):
        return [place, _("Without --allow write it can only read the copy, so it makes no branch.")]
    if spec.check:
        return [place, _("If its check passes, its changes are committed to a new branch.")]
    return [place, _("Its changes are committed to a new branch. It has no check to test them.")]


def _watches(spec: Spec, most: int | None) -> list[str]:
    if not spec.watch:
        return []
    names = [shown(place_of(name, spec.workdir)) for name in spec.watch[:most]]
    names += ["…"] * (len(names) < len(spec.watch))
    sentence = (
        _("It watches the part {select} of {sources}, and runs only when that changes.")
        if spec.select and len(names) == 1
        else _("It watches {sources}, and runs only for what is new there.")
    )
    return [sentence.format(sources=", ".join(names), select=spec.select)]


def _in_sandbox(spec: Spec, option: str) -> bool:
    let_out = holds(spec.allow, f"command:{getattr(spec, option).strip()}")
    return spec.sandboxes(option) and not let_out


def _limits(spec: Spec) -> list[str]:
    if not spec.allow:
        sentence = _("It may read {folder}, but may not change files or use the network.")
        return [sentence.format(folder=spec.workdir)]
    text = _("It may {may}.")
    if limits := describe_limits(spec.allow):
        text = joined([text, _("It may not {limits}.")])
    return [
        _("Its workdir is {folder}.").format(folder=spec.workdir),
        text.format(may=describe_grants(spec.allow), limits=limits),
    ]


def _followers(around: Surroundings) -> list[str]:
    names = [f'"{each.name}"' for each in around.followers if each.spec.privileged]
    if not names:
        return []
    sentence = _("Then these run with its result, and your permissions: {names}")
    return [sentence.format(names=", ".join(names))]


def _texts(spec: Spec) -> list[str]:
    return [
        labelled(_(label), text) for key, label in _LABELS.items() if (text := getattr(spec, key))
    ]
