"""The `resolve_job` tool. It relays a decision, and cannot make one."""

from asyncio import to_thread
from collections.abc import Callable
from typing import Annotated, Literal

from wakeful.core.runs import Run
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.jobs import find_job
from wakeful.operations.reviews import approve, find_review, reject, rework, terms_of
from wakeful.site import Site
from wakeful.text.terms import labelled, quoted
from wakeful.tools.caller import Caller
from wakeful.tools.calls import ANY_CASE, Answer, Needed, Text, Tool, tool
from wakeful.tools.confinement import require_sandboxed
from wakeful.tools.folders import agrees_about, is_own, may_read
from wakeful.views import review_view, run_view

Decision = Literal["approve", "reject", "rework"]
_DECISIONS: dict[Decision, Callable[..., Run]] = {
    "approve": approve,
    "reject": reject,
    "rework": rework,
}
_QUESTIONS = {
    ("approve", "plan"): N_("Approve the plan of {name}?"),
    ("reject", "plan"): N_("Reject the plan of {name}?"),
    ("rework", "plan"): N_("Rework the plan of {name}?"),
    ("approve", "execute"): N_("Approve the result of {name}?"),
    ("reject", "execute"): N_("Reject the result of {name}?"),
    ("rework", "execute"): N_("Rework the result of {name}?"),
}
_VERSIONS = {
    "plan": N_("This is version {version} of its plan."),
    "execute": N_("This is version {version} of its result."),
}


def resolve_tool(site: Site, caller: Caller) -> Tool:
    @tool('resolve_job(job="tidy-logs", decision="rework", reason="Keep last week\'s logs")')
    async def resolve_job(
        job: Needed, decision: Annotated[Decision, ANY_CASE], reason: Text = None
    ) -> Answer:
        """Put a decision on a job's plan or result to the person. Only their own yes counts.

        Args:
            job: A name or an id.
            decision: approve goes ahead, reject cancels the run, rework asks for another try.
            reason: What should change. rework needs it.
        """
        if decision == "rework" and not reason:
            raise Refused("rework needs a reason: the agent is told what to change.")
        found = await to_thread(find_job, site, job)
        # Revising a mission's plan runs its checks, which in another folder waits for the yes.
        revisable = not found.spec.policy.in_steps or await to_thread(is_own, site, caller, found)
        review = await to_thread(
            find_review, site, found, revised=decision == "approve" and revisable
        )
        # A result that is sent back is worked on again, on the job's terms.
        terms = await to_thread(terms_of, site, found, None if decision == "rework" else review)
        reasons = [reason] if reason and decision != "approve" else []
        if reasons:  # The job's agent is told them.
            what = _("write a reason for {name}").format(name=found.name)
            await require_sandboxed(site, caller, found, what)
        question = _(_QUESTIONS[decision, review.phase]).format(name=found.name)
        details = [
            _(_VERSIONS[review.phase]).format(version=review.version),
            *terms,
            *(labelled(_("Your reason"), text) for text in reasons),
            "",
            quoted(review.text),
        ]
        agreed = await agrees_about(site, caller, found, question, "\n".join(details))
        if not (agreed and (person := caller.person)):
            words = reasons if decision == "rework" else []
            command = found.command(decision, *words, "--version", str(review.version))
            text = f"Nothing was decided: the person gave no yes. They can: {command}"
            readable = await to_thread(may_read, site, caller, found)
            view = review_view(review, found.tz) | {"terms": terms} if readable else None
            return Answer(text, changed=False, command=command, review=view)
        run = await to_thread(
            _DECISIONS[decision],
            site,
            found,
            *reasons,
            version=review.version,
            by=person.name,
            where=person.place,
        )
        receipt = _("{name}: {decision} (version {version}).").format(
            name=found.name, decision=run.reason, version=review.version
        )
        caller.show(receipt)
        advice = "" if run.ended else f'\nFor what comes of it: wait_job(job="{found.id}")'
        return Answer(receipt + advice, changed=True, run=run_view(run, found.tz))

    return resolve_job
