"""Lets a run attach files, and keeps them only if the run succeeds."""

import asyncio

from wakeful.attachments import VARIABLE, Attachments
from wakeful.core.jobs import OWN_AGENT, Job
from wakeful.core.runs import Outcome
from wakeful.engine.work import Work
from wakeful.language import _

LOOK_EVERY = 1.0
"""Seconds. The folder is on disk, so the sandbox's limit on scratch space does not cover it."""


class Attaching:
    """The files become the outcome's if the block ends without an error.

    It is a class because every run enters it, and a generator costs several times as much.
    """

    _watch: "asyncio.Task[None] | None" = None

    def __init__(self, work: Work, job: Job, outcome: Outcome) -> None:
        self._work, self._spec, self._outcome = work, job.spec, outcome

    async def __aenter__(self) -> None:
        work, spec = self._work, self._spec
        if work.run.phase == "plan" or not (spec.ask or spec.run):
            return
        attachments = work.attachments = Attachments(work.node.site.home)
        if spec.run or spec.agent != OWN_AGENT:
            await asyncio.to_thread(attachments.open_folder)
            work.access = work.access_with(work.grants)
            self._watch = asyncio.create_task(_watch(work, attachments))

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        work, outcome = self._work, self._outcome
        if self._watch:
            self._watch.cancel()
        if not (attachments := work.attachments) or not (attachments.folder or attachments.files):
            return
        try:
            if error is None and outcome.state == "done":
                if attachments.folder:
                    await asyncio.to_thread(attachments.add_folder, work.access.bounds)
                outcome.files = attachments.files
        finally:
            await asyncio.to_thread(attachments.close, keep=bool(outcome.files))


async def _watch(work: Work, attachments: Attachments) -> None:
    while True:
        await asyncio.sleep(LOOK_EVERY)
        if await asyncio.to_thread(attachments.is_overfull):
            error = _("It put far more in ${variable} than can be attached.").format(
                variable=VARIABLE
            )
            work.halt(Outcome(state="failed", error=error))
