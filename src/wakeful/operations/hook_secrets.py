"""The secrets of a webhook job. They live in `Spec.tuning`, which no view shows."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from wakeful.core.jobs import Job, Spec
from wakeful.errors import Refused
from wakeful.timing import Webhook

URL_SECRET = "url_secret"
SIGNING_SECRET = "signing_secret"


def with_secrets(job: Job, given: Mapping[str, Any], old: Spec | None = None) -> Spec:
    """The spec of a job that is new or edited. It keeps the secrets that it had."""
    kept = old.tuning if old else {}
    tuning = without(job.spec.tuning, URL_SECRET, SIGNING_SECRET)
    if isinstance(job.schedule.rule, Webhook):
        tuning[URL_SECRET] = kept.get(URL_SECRET) or new_secret()
        if signing := given.get(SIGNING_SECRET, kept.get(SIGNING_SECRET)):
            tuning[SIGNING_SECRET] = str(signing)
    elif given.get(SIGNING_SECRET):
        raise Refused('Only a job with the schedule "webhook" takes a signing secret.')
    return job.spec if tuning == job.spec.tuning else replace(job.spec, tuning=tuning)


def without(tuning: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in tuning.items() if key not in keys}


def new_secret() -> str:
    return os.urandom(20).hex()
