"""Says what a job will do: when it fires, where its result goes, and what it may not do."""

from datetime import timedelta
from pathlib import Path

from wakeful import shell
from wakeful.core.grants import holds
from wakeful.core.jobs import LIVE, OWN_AGENT, Job
from wakeful.core.needs import describe_need, need_of
from wakeful.core.runners import outside_agent, unconfined
from wakeful.language import N_, _
from wakeful.operations.watches import watch_lines
from wakeful.operations.webhooks import webhook_url
from wakeful.site import Site
from wakeful.store.nodes import Profile
from wakeful.text import terms
from wakeful.text.edits import differences
from wakeful.text.items import MOST_NAMED
from wakeful.text.outlook import outlook, timing_terms
from wakeful.text.problems import start_a_node
from wakeful.timing import format_instant, format_relative

_HEADINGS = {
    "Added": N_("Added {title}"),
    "Already added": N_("Already added {title}"),
    "Changed": N_("Changed {title}"),
    "Unchanged": N_("Unchanged {title}"),
    "Resumed": N_("Resumed {title}"),
    "Kept": N_("Kept {title}"),
    "Turned on": N_("Turned on {title}"),
    "Job": N_("Job {title}"),
}


def title(job: Job) -> str:
    if job.schedule.immediate:
        return _("{name}: {schedule}").format(name=job.name, schedule=job.description)
    return _("{name}: {schedule} ({tz})").format(name=job.name, schedule=job.description, tz=job.tz)


def receipt_of(
    site: Site, job: Job, verb: str = "Added", *, for_person: bool = False, was: Job | None = None
) -> str:
    """Only a receipt `for_person` holds the secret URL of a webhook.

    `was` is the job before an edit. Give `verb` in English: the usual ones are translated.
    """
    heading = _(_HEADINGS[verb]) if verb in _HEADINGS else None
    lines = [
        heading.format(title=title(job)) if heading else f"{verb} {title(job)}",
        *(differences(was, job, site.clock.now()) if was else ()),
        *job.schedule.notes(),
        *job.schedule.calendar_notes(filter(None, [job.next])),
    ]
    lines += [*timing_terms(job), *_coming(site, job)]
    lines += _webhook_lines(site, job, for_person)
    lines += map(terms.one_line, watch_lines(site, job))
    lines += [destination_of(site, job), *permissions_of(site, job)]
    if job.spec.review and job.state in LIVE:
        sentence = _("It plans first, and waits for you: {command}")
        lines.append(sentence.format(command=job.command("approve")))
    # Whoever is answered in a chat app knows that something is running.
    if job.state == "active" and not site.store.chats.of(job.spec.origin):
        lines.append(firing_prospects(site, job))
    return "\n".join(filter(None, lines))


def prospects_of(site: Site, job: Job) -> str:
    """The receipt of a snooze, a skip, a move or a pause."""
    lines = [title(job), *_coming(site, job)]
    if job.deferred_at or (job.state == "active" and job.next):
        lines += (
            []
            if is_firing(site)
            else [_("Nothing is running to do that. {fix}").format(fix=start_a_node())]
        )
    return "\n".join(lines)


def confirmation(site: Site, job: Job) -> str:
    return "\n".join([_("Confirmed {name}.").format(name=job.name), *_coming(site, job)])


def _coming(site: Site, job: Job) -> list[str]:
    now = site.clock.now()
    lines = outlook(job, now)
    if job.state == "paused" and not job.memory.paused_until:
        lines.append(_("It is paused: {command}").format(command=job.command("resume")))
    elif job.state != "paused" and job.next:
        when = format_instant(job.next, job.tz, now=now)
        late = now - job.next >= timedelta(minutes=1)
        sentence = _("Overdue: {time}, {relative}.") if late else _("Next: {time}, {relative}")
        lines.append(sentence.format(time=when, relative=format_relative(job.next, now)))
    return lines


def destination_of(site: Site, job: Job) -> str:
    return terms.destination(job, site.default_channels())


def permissions_of(site: Site, job: Job) -> list[str]:
    """The job's terms that say what it can reach, and what this machine adds to them."""
    spec, default = job.spec, site.settings.agent
    lines = terms.permissions(spec, default, most=MOST_NAMED)
    confined = spec.agent != OWN_AGENT and not unconfined(outside_agent(spec, default))
    if confined and (spec.ask or spec.model_wrote or spec.sandbox):
        if Path(spec.workdir) == site.home.path.resolve() / "workspace":
            sentence = _("To keep your home folder private, it works in {workdir}.")
            lines.insert(0, sentence.format(workdir=spec.workdir))
        if not holds(spec.allow, "host") and (fault := shell.sandbox_fault()):
            sentence = _("It can run only commands that you allow by name. {fault}")
            lines.append(sentence.format(fault=fault))
    lines += site.exposure(job)
    if spec.proposed and spec.agent != OWN_AGENT:
        sentence = _("It asked for {grants}, and has not been given that. To allow it: {command}")
        lines.append(
            sentence.format(
                grants=", ".join(spec.proposed), command=job.allow_command(*spec.proposed)
            )
        )
    return [terms.one_line(line) for line in lines]


def live_nodes(site: Site) -> dict[str, Profile]:
    """The nodes that are alive, by id."""
    return site.store.nodes.alive()


def is_firing(site: Site) -> bool:
    """Whether any node is watching the clock."""
    return any(node.fires for node in live_nodes(site).values())


def is_served(site: Site, need: str) -> bool:
    """Whether any node can do work that has this need."""
    return any(need in node.needs for node in live_nodes(site).values())


def firing_prospects(site: Site, job: Job) -> str:
    """What may keep the job from running. It is empty if a lasting server will run it."""
    if job.node:
        return _("It is temporary: it ends when this program does.")
    nodes = [node for node in live_nodes(site).values() if node.fires]
    able = [node for node in nodes if need_of(job) in node.needs]
    if not nodes:
        return _("Nothing is running to start it. {fix}").format(fix=start_a_node())
    if not able:
        sentence = _("No running wakeful can do it: it needs one {need}.")
        return sentence.format(need=describe_need(need_of(job)))
    if any(not node.defers for node in able):
        return ""
    if able[0].role == "chat":
        return _(
            "It runs only while the chat is open. `wakeful service install` keeps wakeful running."
        )
    return _(
        "It runs only while the MCP server is open. `wakeful service install` keeps wakeful "
        "running."
    )


def _webhook_lines(site: Site, job: Job, for_person: bool) -> list[str]:
    if not (url := webhook_url(site, job)):
        return []
    if not for_person:
        return [_("To see its secret URL: {command}").format(command=job.command("show"))]
    if url.startswith("/"):
        sentence = _("POST to this secret URL, at the address of `wakeful serve --web PORT`: {url}")
        lines = [sentence.format(url=url)]
    else:
        lines = [_("POST to this secret URL: {url}").format(url=url)]
    if job.spec.webhook and job.spec.webhook.signing:
        lines.append(_("Each delivery must be signed, in X-Hub-Signature-256."))
    return lines
