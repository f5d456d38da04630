"""What a person is shown before they let a job have their permissions."""

from collections.abc import Mapping
from typing import Any

from wakeful import shell
from wakeful.core.grants import Grants, holds, parse_grants
from wakeful.core.jobs import COMMANDS, Job
from wakeful.core.watches import shown
from wakeful.language import _
from wakeful.operations.reviews import terms_of
from wakeful.site import Site
from wakeful.text.terms import one_line, proposal
from wakeful.tools.caller import Caller
from wakeful.tools.folders import in_group, is_own, unreadable_upstream


def particulars(site: Site, caller: Caller, job: Job) -> str:
    """The job's terms, after the ways in which it is tied to other folders."""
    if in_group(site, caller):
        follower = _("{name} runs after it, in another conversation, {folder}.")
        source = _(
            "It gets every result of {name}, which belongs to another conversation, {folder}. "
            "The agent can then read them."
        )
    else:
        follower = _("{name} runs after it, in another folder, {folder}.")
        source = _(
            "It gets every result of {name}, which belongs to another folder, {folder}. "
            "The agent can then read them."
        )
    held = {name for old in site.store.jobs.with_prefix(job.id) for name in old.spec.watch}
    ties = [
        follower.format(name=each.name, folder=each.spec.workdir)
        for each in site.store.reviews.downstream(job)
        if not is_own(site, caller, each)
    ]
    if upstream := unreadable_upstream(site, caller, job):
        ties.append(source.format(name=upstream.name, folder=upstream.spec.workdir))
    # What is left out of an address could carry something away.
    ties += [
        _("It asks for {address}").format(address=name)
        for name in job.spec.watch
        if shown(name) != name and name not in held
    ]
    return "\n".join([*map(one_line, ties), proposal(job, terms_of(site, job))])


def needs_a_yes(site: Site, caller: Caller, job: Job) -> bool:
    """Whether it, or a job after it, has something that a person allowed, or works elsewhere."""
    jobs = (job, *site.store.reviews.downstream(job))
    return any(each.spec.privileged or not is_own(site, caller, each) for each in jobs)


def grants_needed(options: Mapping[str, Any], held: Grants = ()) -> Grants:
    """Those that a call asks for, and with no sandbox one for each command that it names."""
    grants = parse_grants([*held, *options.get("allow", ())])
    named = parse_grants(f"command:{options[key]}" for key in COMMANDS if options.get(key))
    if (lacking := [grant for grant in named if not holds(grants, grant)]) and (
        shell.sandbox_fault()
    ):
        return parse_grants([*grants, *lacking])
    return grants
