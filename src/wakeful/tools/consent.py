"""What a person is shown before they let a job have their permissions."""

from collections.abc import Mapping
from typing import Any

from wakeful import shell
from wakeful.core.grants import Grants, holds, parse_grants
from wakeful.core.jobs import COMMANDS, Job
from wakeful.core.watches import shown
from wakeful.operations.reviews import terms_of
from wakeful.site import Site
from wakeful.text.terms import one_line, proposal
from wakeful.tools.caller import Caller
from wakeful.tools.folders import belonging, is_own, unreadable_upstream


def particulars(site: Site, caller: Caller, job: Job) -> str:
    """The job's terms, after the ways in which it is tied to other folders."""
    elsewhere = belonging(site, caller)
    held = {name for old in site.store.jobs.with_prefix(job.id) for name in old.spec.watch}
    ties = [
        f"{each.name} runs after it, in {elsewhere}, {each.spec.workdir}."
        for each in site.store.reviews.downstream(job)
        if not is_own(site, caller, each)
    ]
    if upstream := unreadable_upstream(site, caller, job):
        ties.append(
            f"It gets every result of {upstream.name}, which belongs to {elsewhere}, "
            f"{upstream.spec.workdir}. The agent can then read them."
        )
    # What is left out of an address could carry something away.
    ties += [
        f"It asks for {name}" for name in job.spec.watch if shown(name) != name and name not in held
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
