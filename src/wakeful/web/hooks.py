"""`POST /hooks/JOB/SECRET`: the one route that fires a job without the token."""

import hmac
import threading
from typing import Any

from litestar import Response, post
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, RawBody

from wakeful.api import Wakeful
from wakeful.clock import Clock
from wakeful.core.jobs import Job
from wakeful.errors import NotFound
from wakeful.operations.listings import job_with_id
from wakeful.web.access import matches
from wakeful.web.refusals import AnyRequest, conflicts

DELIVERY_HEADERS = ("x-github-delivery", "webhook-id", "idempotency-key")
FORM = "application/x-www-form-urlencoded"
BURST = 100
PER_SECOND = 1.0
RETRY_LATER = {"retry-after": "60"}


class Allowances:
    """Each job takes `BURST` deliveries at once, and earns them back at `PER_SECOND`."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._left: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def take(self, job: Job) -> bool:
        with self._lock:
            now = self._clock.now().timestamp()
            left, then = self._left.get(job.id, (BURST, now))
            left = min(left + max(now - then, 0) * PER_SECOND, BURST)
            self._left[job.id] = left - (left >= 1), now
            return left >= 1


def hook_route(wake: Wakeful) -> HTTPRouteHandler:
    allowances = Allowances(wake.clock)

    @post("/hooks/{id:str}/{secret:str}", sync_to_thread=True, include_in_schema=False)
    def deliver(
        request: AnyRequest, id: FromPath[str], secret: FromPath[str], body: RawBody
    ) -> Response[dict[str, Any]]:
        headers, job = request.headers, _job_at(wake, id, secret)
        _check_signature(job, body, headers.get("x-hub-signature-256"))
        if headers.get("x-github-event") == "ping":  # GitHub trying a hook that was just saved.
            return Response({"run": None, "repeated": False}, status_code=200)
        # Counted only now, so that nobody without the secrets can use up a job's allowance.
        if not allowances.take(job):
            wake.report_flood(job)
            raise HTTPException("Too many deliveries.", status_code=429, headers=RETRY_LATER)
        delivery = next(filter(None, map(headers.get, DELIVERY_HEADERS)), None)
        form = headers.get("content-type", "").lower().startswith(FORM)
        with conflicts():
            arrival = wake.receive(job, body.decode(errors="replace"), delivery, form=form)
        if arrival.refusal:
            status = 429 if job.state == "active" else 409
            message = f"It was not queued: {arrival.refusal}."
            raise HTTPException(message, status_code=status, headers=RETRY_LATER)
        answer = {"run": arrival.run, "repeated": arrival.repeated}
        return Response(answer, status_code=200 if arrival.repeated else 202)

    return deliver


def _job_at(wake: Wakeful, id: str, secret: str) -> Job:
    """A wrong id and a wrong secret get the same answer."""
    job = job_with_id(wake.site, id)
    if job and job.spec.webhook and matches(secret, job.spec.webhook.url):
        return job
    raise NotFound("There is no such webhook.")


def _check_signature(job: Job, body: bytes, signature: str | None) -> None:
    if key := job.spec.webhook and job.spec.webhook.signing:
        expected = "sha256=" + hmac.new(key.encode(), body, "sha256").hexdigest()
        if not matches(signature, expected):
            raise HTTPException("X-Hub-Signature-256 is missing or wrong.", status_code=401)
