"""What fires a job: the clock, or an event. Each trigger has its own defaults and data.

`timing/events.py` reads the phrases that name them.
"""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from wakeful.core.jobs import Job, Spec, WebhookSecrets
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.followers import event_after, upstream_of
from wakeful.site import Site
from wakeful.timing import After, Idle, Schedule, Webhook


class Trigger:
    """The clock. An event overrides what differs."""

    overlap = "skip"
    """The default of that option."""

    def event(self, site: Site, job: Job) -> str | None:
        """The name of the event that the job waits for."""
        return None

    def with_data(self, spec: Spec, given: Mapping[str, Any], old: Spec | None) -> Spec:
        """The spec of a new or edited job, with what this trigger keeps in it."""
        if given.get("signing_secret"):
            raise Refused(_('Only a job with the schedule "webhook" takes a signing secret.'))
        return spec


class _AfterJob(Trigger):
    overlap = "queue"  # Each event brings its own data, so none is a spare.

    def event(self, site: Site, job: Job) -> str:
        assert isinstance(job.schedule.rule, After)
        return event_after(upstream_of(site, job, job.schedule.rule.job))


class _WhenIdle(Trigger):
    def event(self, site: Site, job: Job) -> str:
        return f"idle:{job.spec.workdir}"


class _OnWebhook(Trigger):
    overlap = "queue"

    def event(self, site: Site, job: Job) -> str:
        return "webhook"

    def with_data(self, spec: Spec, given: Mapping[str, Any], old: Spec | None) -> Spec:
        kept = (old and old.webhook) or WebhookSecrets(new_secret())
        signing = given.get("signing_secret", kept.signing)
        return replace(spec, webhook=WebhookSecrets(kept.url, str(signing) if signing else None))


_CLOCK = Trigger()
_EVENTS: dict[type, Trigger] = {After: _AfterJob(), Idle: _WhenIdle(), Webhook: _OnWebhook()}


def trigger_of(schedule: Schedule) -> Trigger:
    return _EVENTS.get(type(schedule.rule), _CLOCK)


def event_of(site: Site, job: Job) -> str | None:
    return trigger_of(job.schedule).event(site, job)


def with_trigger_data(job: Job, given: Mapping[str, Any], old: Spec | None = None) -> Spec:
    return trigger_of(job.schedule).with_data(job.spec, given, old)


def new_secret() -> str:
    return os.urandom(20).hex()
