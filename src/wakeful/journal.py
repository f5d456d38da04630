"""The log of a job's way through the engine: scheduled, fired, delivering, injected, ended."""

import logging
from collections.abc import Iterable
from typing import Protocol
from weakref import WeakSet

from wakeful.core.jobs import Job
from wakeful.core.runs import Run
from wakeful.core.slots import Slot
from wakeful.text.reasons import reason_text

log = logging.getLogger("wakeful")


class _Masking(Protocol):
    def mask(self, text: str) -> str: ...


_sites: WeakSet[_Masking] = WeakSet()


def mask_with(site: _Masking) -> None:
    """Keeps its secrets out of the log, tracebacks included, for as long as it lives."""
    global _sites
    _sites = WeakSet([*_sites, site])
    log.addFilter(_masked)


def _masked(record: logging.LogRecord) -> bool:
    message = text = record.getMessage()
    trace = record.exc_info and logging.Formatter().formatException(record.exc_info)
    for site in _sites:
        text, trace = site.mask(text), trace and site.mask(trace)
    if text != message:
        record.msg, record.args = text, None
    record.exc_text = trace or None
    return True


def log_job(event: str, job: Job, detail: str = "") -> None:
    if log.isEnabledFor(logging.INFO):
        extra = {"event": event, "job": job.id, "run": None}
        log.info("%s %s (job %s)%s", event, job.name, job.id, detail and f": {detail}", extra=extra)


def log_fired(fired: Iterable[tuple[Job, Slot]]) -> None:
    if log.isEnabledFor(logging.INFO):
        for job, slot in fired:
            if slot.state == "queued":
                log_job("fired", job, f"due {slot.at.isoformat(timespec='seconds')}")
            else:
                log_job(slot.state, job, reason_text(slot.reason) if slot.reason else "")


def log_run(event: str, run: Run, detail: str | None = None) -> None:
    if run.job and log.isEnabledFor(logging.INFO):
        log.info(
            "%s %s (job %s, run %s)%s",
            *(event, run.name, run.job, run.id, f": {detail}" if detail else ""),
            extra={"event": event, "job": run.job, "run": run.id},
        )
