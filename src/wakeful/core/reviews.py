"""How a plan or a result is put before a person."""

from wakeful.core.grants import describe_grants
from wakeful.core.jobs import Job
from wakeful.core.runs import Review


def consequence(job: Job, plan: Review) -> str:
    """What approving a plan lets the job do."""
    boxed = job.spec.ask or job.spec.model_wrote
    may = describe_grants(plan.grants) if boxed else "do this as you"
    # A plan of steps says for itself where they work.
    place = "" if job.spec.is_mission else f" It works in {job.spec.workdir}."
    check = f" Its result is checked by: {job.spec.check}" if job.spec.check else ""
    return f"Approved, it may {may}.{place}{check}"


def announcement(job: Job, review: Review) -> str:
    version = ("--version", str(review.version))
    planning = review.phase == "plan"
    lines = [
        f"{job.name} has a {review.subject} for you (version {review.version}):",
        "",
        review.text,
        "",
        *([consequence(job, review)] if planning else []),
        f"Approve: {job.command('approve', *version)}",
        f"Reject: {job.command('reject', *version)}",
        f"Send back: {job.command('rework', 'REASON', *version)}",
    ]
    return "\n".join(lines)
