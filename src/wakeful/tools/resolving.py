"""The `resolve_job` tool. It relays a decision, and cannot make one."""

from asyncio import to_thread
from typing import Annotated, Literal

from wakeful.core.grants import describe_grants
from wakeful.core.runs import Review
from wakeful.errors import Refused
from wakeful.operations import Operations
from wakeful.tools.caller import Caller
from wakeful.tools.calls import ANY_CASE, Answer, Needed, Text, Tool, tool
from wakeful.views import review_view, run_view

Decision = Literal["approve", "reject", "rework"]


def resolve_tool(wake: Operations, caller: Caller) -> Tool:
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
        found = await to_thread(wake.job, job)
        review = await to_thread(wake.review, found, revised=decision == "approve")
        reasons = [reason] if reason and decision != "approve" else []
        question = f"{decision.capitalize()} the {review.subject} of {found.name}?"
        details = [terms(review), *(f"Your reason: {text}" for text in reasons), "", review.text]
        if not (person := caller.person) or not await caller.agrees(question, "\n".join(details)):
            words = reasons if decision == "rework" else []
            command = found.command(decision, *words, "--version", str(review.version))
            text = f"Nothing was decided: the person gave no yes. They can: {command}"
            return Answer(
                text, changed=False, command=command, review=review_view(review, found.tz)
            )
        run = await to_thread(
            getattr(wake, decision),
            found,
            *reasons,
            version=review.version,
            by=person.name,
            where=person.place,
        )
        receipt = f"{found.name}: {run.reason} (version {review.version})."
        caller.show(receipt)
        advice = "" if run.ended else f'\nFor what comes of it: wait_job(job="{found.id}")'
        return Answer(receipt + advice, changed=True, run=run_view(run, found.tz))

    return resolve_job


def terms(review: Review) -> str:
    """Which version this is, and what approving it gives."""
    version = f"This is version {review.version} of its {review.subject}."
    if review.phase == "plan":
        return f"{version} Approved, it may {describe_grants(review.grants)}."
    return f"{version} The work has been done."
