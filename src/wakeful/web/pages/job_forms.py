"""The forms that add a job, edit one, and start or continue a mission."""

from datetime import datetime
from pathlib import Path
from typing import Any

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.jobs import LIVE, Job
from wakeful.core.options import ACTIONS, TIMING, Option, refused
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.additions import paused_twin
from wakeful.operations.edits import draft_edit
from wakeful.operations.sharing import Unaccepted
from wakeful.routines.mission.operations import BUDGET
from wakeful.text.states import state_name
from wakeful.web.pages.fields import (
    FIELDS,
    OPTIONS,
    Fields,
    choices_of,
    fields_in,
    fields_of,
    in_forms_words,
    options_in,
)
from wakeful.web.pages.rendering import Form, Page, fragment, render, see
from wakeful.web.refusals import AnyRequest

TIME = tuple(key for key in TIMING if key == "when" or key in OPTIONS)
ON_TOP = ("name", "workdir", "to", "accept_sharing", *ACTIONS)
"""The template places these itself."""
SECTIONS = {
    "watching": N_("Watch for what is new"),
    "agent": N_("Agent, permissions and budget"),
    "time": N_("Zone, hours and end"),
}
LAST_SECTION = N_("Conditions and failures")
MISSION_OPTIONS = ("name", "workdir", "allow", "max_usd", "accept_sharing")
CONTINUATION = ("max_iterations", "max_tokens", "max_usd", "allow")
EDITED = (*FIELDS, "restart")
PREVIEWED = 3


@get("/new", sync_to_thread=True)
@in_forms_words()
def blank(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    return _form(request, wake, fields_in({"action": "ask"}))


@post("/new", sync_to_thread=True)
@in_forms_words()
def add(request: AnyRequest, wake: NamedDependency[Wakeful], data: Form) -> Page | Redirect:
    fields = fields_in(data)
    try:
        job = wake.save(wake.draft(author="person", **options_in(fields)))
        if job.state == "paused":
            raise Refused(paused_twin(job))
    except Refused as error:
        return _form(request, wake, fields, error=error)
    return see(f"/jobs/{job.id}")


@get("/jobs/{id:str}/edit", sync_to_thread=True)
@in_forms_words()
def filled(request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str]) -> Page:
    job = wake.job(id)
    return _form(request, wake, fields_of(job) | {"restart": ""}, job, was=fields_of(job))


@post("/jobs/{id:str}/edit", sync_to_thread=True)
@in_forms_words()
def edit(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str], data: Form
) -> Page | Redirect:
    job, fields, was = wake.job(id), fields_in(data, keys=EDITED), fields_in(data, "was-")
    try:
        if changes := _changes(wake, job, fields, was):
            wake.edit(job, author="person", **options_in(changes))
    except Refused as error:
        return _form(request, wake, fields, job, was=was, error=error)
    return see(f"/jobs/{job.id}")


@get("/mission", sync_to_thread=True)
@in_forms_words()
def blank_mission(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    return _mission_form(request, wake, fields_in({}))


@post("/mission", sync_to_thread=True)
@in_forms_words()
def start_mission(
    request: AnyRequest, wake: NamedDependency[Wakeful], data: Form
) -> Page | Redirect:
    fields = fields_in(data)
    try:
        options = options_in({key: fields[key] for key in MISSION_OPTIONS})
        job = wake.mission(fields["text"], author="person", **options)
    except Refused as error:
        return _mission_form(request, wake, fields, error)
    return see(f"/jobs/{job.id}")


@get("/jobs/{id:str}/continue", sync_to_thread=True)
@in_forms_words()
def limits(request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str]) -> Page:
    progress = wake.progress(id)
    totals = {"max_iterations": str(progress.max_iterations), "allow": ""}
    fields = fields_of(progress.job) | totals
    return render(request, wake, "continue_form.html", progress=progress, fields=fields)


@post("/jobs/{id:str}/continue", sync_to_thread=True)
@in_forms_words()
def continue_mission(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str], data: Form
) -> Page | Redirect:
    progress, fields = wake.progress(id), fields_in(data, keys=CONTINUATION)
    try:
        wake.continue_mission(progress.job, **options_in(fields))
    except Refused as error:
        values = {"progress": progress, "fields": fields}
        return render(request, wake, "continue_form.html", error=error, **values)
    return see(f"/jobs/{progress.job.id}")


@get("/schedule", sync_to_thread=True)
@in_forms_words()
def schedule(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    query = dict(request.query_params)
    job = wake.job(query["job"]) if query.get("job") else None
    values = _preview(wake, fields_in(query, keys=EDITED), job, fields_in(query, "was-"))
    return fragment(wake, "preview.html", **values)


def _changes(wake: Wakeful, job: Job, fields: Fields, was: Fields) -> Fields:
    """Only what the person changed is sent on.

    So "in 2 hours" does not start over, a model's command does not become the person's, and an
    edit made elsewhere meanwhile stands. A job that has ended starts again only if they say so.
    """
    changed = {key for key in FIELDS if fields[key] != was[key]}
    if changed & {"action", "text"}:
        changed |= {"action", "text"}
    if job.state not in LIVE and not fields["restart"]:
        if changed - {"name"}:
            sentence = _(
                "{name} is {state}, so only its name can be changed unless it starts again."
            )
            raise refused("restart", sentence, name=job.name, state=state_name(job.state))
    elif job.state not in LIVE or wake.has_new_upstream(job):
        changed.add("when")
    if "when" in changed and not fields["when"].strip():
        raise refused("when", _("Fill in {key}."))
    return {key: fields[key] for key in changed}


def _form(
    request: AnyRequest,
    wake: Wakeful,
    fields: Fields,
    job: Job | None = None,
    *,
    was: Fields | None = None,
    error: Refused | None = None,
) -> Page:
    return render(
        request,
        wake,
        "form.html",
        error=error,
        job=job,
        fields=fields | {"signing_secret": ""},
        unaccepted=isinstance(error, Unaccepted),
        secret_dropped=bool(fields["signing_secret"]),
        was=was or {},
        timing=TIME,
        sections=_sections(),
        here=Path.cwd(),
        channels=wake.site.channels,
        **_preview(wake, fields, job, was or {}),
    )


def _mission_form(
    request: AnyRequest, wake: Wakeful, fields: Fields, error: Refused | None = None
) -> Page:
    values = {"fields": fields, "here": Path.cwd(), "budget": BUDGET}
    values["unaccepted"] = isinstance(error, Unaccepted)
    return render(request, wake, "mission_form.html", error=error, **values)


def _preview(wake: Wakeful, fields: Fields, job: Job | None, was: Fields) -> dict[str, Any]:
    """Makes the job as Save would, from the fields that decide its times."""
    if not fields["when"].strip():
        return {}
    if job and job.state not in LIVE and not fields["restart"]:
        return {"ended": job.state}
    try:
        if not job:
            return _outlook(wake.draft(say="…", **options_in({key: fields[key] for key in TIME})))
        changes = {
            key: text for key, text in _changes(wake, job, fields, was).items() if key in TIME
        }
        return _outlook(draft_edit(wake.site, job, **options_in(changes)) if changes else job)
    except Refused as fault:
        return {"fault": fault}


def _outlook(job: Job) -> dict[str, Any]:
    schedule, slot, slots = job.schedule, job.next, list[datetime]()
    left = max(schedule.times - job.fired, 1) if schedule.times else PREVIEWED
    while slot and len(slots) < min(PREVIEWED, left):
        slots.append(slot)
        slot = schedule.next_after(slot)
    return {"schedule": schedule, "slots": slots, "paused": job.state == "paused"}


def _sections() -> dict[str, list[tuple[Option, dict[str, str]]]]:
    """The other options under their headings, each with its choices."""
    sections: dict[str, list[tuple[Option, dict[str, str]]]]
    sections = {title: [] for title in (*SECTIONS.values(), LAST_SECTION)}
    for option in OPTIONS.values():
        if option.name not in ON_TOP:
            sections[SECTIONS.get(option.group, LAST_SECTION)].append((option, choices_of(option)))
    return sections


HANDLERS = [
    blank,
    add,
    filled,
    edit,
    blank_mission,
    start_mission,
    limits,
    continue_mission,
    schedule,
]
