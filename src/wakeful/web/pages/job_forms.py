"""The forms that add a job, edit one, and start or continue a mission."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath
from litestar.response import Redirect

from wakeful.api import Wakeful
from wakeful.core.jobs import LIVE, Job
from wakeful.core.options import ACTIONS, DERIVED, TIMING, Option, offered
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.additions import paused_twin
from wakeful.operations.defaults import given_to, names_zone
from wakeful.operations.options import options_of
from wakeful.operations.sharing import Unaccepted
from wakeful.routines.mission.operations import BUDGET
from wakeful.timing import format_duration
from wakeful.web.pages.rendering import Form, Page, fragment, render, see
from wakeful.web.refusals import AnyRequest

OPTIONS = offered("form")
TIME = tuple(key for key in TIMING if key == "when" or key in OPTIONS)
FIELDS = ("when", "action", "text", *(key for key in OPTIONS if key not in ACTIONS))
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
PREVIEWED = 3

Fields = dict[str, str]


@get("/new", sync_to_thread=True)
def blank(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    return _form(request, wake, _fields({"action": "ask"}))


@post("/new", sync_to_thread=True)
def add(request: AnyRequest, wake: NamedDependency[Wakeful], data: Form) -> Page | Redirect:
    fields = _fields(data)
    try:
        job = wake.save(wake.draft(author="person", **_options(fields)))
        if job.state == "paused":
            raise Refused(paused_twin(job))
    except Refused as error:
        return _form(request, wake, fields, error=error)
    return see(f"/jobs/{job.id}")


@get("/jobs/{id:str}/edit", sync_to_thread=True)
def filled(request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str]) -> Page:
    job = wake.job(id)
    return _form(request, wake, _fields_of(job), job, was=_fields_of(job))


@post("/jobs/{id:str}/edit", sync_to_thread=True)
def edit(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str], data: Form
) -> Page | Redirect:
    """Only what the person changed is sent on.

    So "in 2 hours" does not start over, a model's command does not become the person's, and an
    edit made elsewhere meanwhile stands.
    """
    job, fields, was = wake.job(id), _fields(data), _fields(data, "was-")
    changed = {key for key in FIELDS if fields[key] != was[key]}
    if changed & {"action", "text"}:
        changed |= {"action", "text"}
    if job.state not in LIVE or wake.has_new_upstream(job):
        changed.add("when")
    try:
        if changed:
            wake.edit(job, author="person", **_options({key: fields[key] for key in changed}))
    except Refused as error:
        return _form(request, wake, fields, job, was=was, error=error)
    return see(f"/jobs/{job.id}")


@get("/mission", sync_to_thread=True)
def blank_mission(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    return _mission_form(request, wake, _fields({}))


@post("/mission", sync_to_thread=True)
def start_mission(
    request: AnyRequest, wake: NamedDependency[Wakeful], data: Form
) -> Page | Redirect:
    fields = _fields(data)
    try:
        options = _options({key: fields[key] for key in MISSION_OPTIONS})
        job = wake.mission(fields["text"], author="person", **options)
    except Refused as error:
        return _mission_form(request, wake, fields, error)
    return see(f"/jobs/{job.id}")


@get("/jobs/{id:str}/continue", sync_to_thread=True)
def limits(request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str]) -> Page:
    progress = wake.progress(id)
    totals = {"max_iterations": str(progress.max_iterations), "allow": ""}
    fields = _fields_of(progress.job) | totals
    return render(request, wake, "continue_form.html", progress=progress, fields=fields)


@post("/jobs/{id:str}/continue", sync_to_thread=True)
def continue_mission(
    request: AnyRequest, wake: NamedDependency[Wakeful], id: FromPath[str], data: Form
) -> Page | Redirect:
    progress, fields = wake.progress(id), _fields(data, keys=CONTINUATION)
    try:
        wake.continue_mission(progress.job, **_options(fields))
    except Refused as error:
        values = {"progress": progress, "fields": fields}
        return render(request, wake, "continue_form.html", error=error, **values)
    return see(f"/jobs/{progress.job.id}")


@get("/schedule", sync_to_thread=True)
def schedule(request: AnyRequest, wake: NamedDependency[Wakeful]) -> Page:
    return fragment(wake, "preview.html", **_preview(wake, _fields(dict(request.query_params))))


def _form(
    request: AnyRequest,
    wake: Wakeful,
    fields: Fields,
    job: Job | None = None,
    *,
    was: Fields | None = None,
    error: Refused | None = None,
) -> Page:
    untouched = job and was and all(fields[key] == was[key] for key in TIME)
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
        **(_outlook(job) if job and untouched else _preview(wake, fields)),
    )


def _mission_form(
    request: AnyRequest, wake: Wakeful, fields: Fields, error: Refused | None = None
) -> Page:
    values = {"fields": fields, "here": Path.cwd(), "budget": BUDGET}
    values["unaccepted"] = isinstance(error, Unaccepted)
    return render(request, wake, "mission_form.html", error=error, **values)


def _preview(wake: Wakeful, fields: Fields) -> dict[str, Any]:
    if not fields["when"].strip():
        return {}
    try:
        return _outlook(wake.draft(say="…", **_options({key: fields[key] for key in TIME})))
    except Refused as fault:
        return {"fault": fault}


def _outlook(job: Job) -> dict[str, Any]:
    schedule, slot, slots = job.schedule, job.next, list[datetime]()
    while slot and len(slots) < min(PREVIEWED, schedule.times or PREVIEWED):
        slots.append(slot)
        slot = schedule.next_after(slot)
    return {"schedule": schedule, "slots": slots}


def _fields(data: Fields, prefix: str = "", keys: tuple[str, ...] = FIELDS) -> Fields:
    """Browsers send every line break as CRLF."""
    return {key: data.get(prefix + key, "").replace("\r\n", "\n") for key in keys}


def _sections() -> dict[str, list[tuple[Option, dict[str, str]]]]:
    """The other options under their headings, each with its choices."""
    sections: dict[str, list[tuple[Option, dict[str, str]]]]
    sections = {title: [] for title in (*SECTIONS.values(), LAST_SECTION)}
    for option in OPTIONS.values():
        if option.name not in ON_TOP:
            sections[SECTIONS.get(option.group, LAST_SECTION)].append((option, _choices(option)))
    return sections


def _choices(option: Option) -> dict[str, str]:
    choices = {value: _(words) for value, words in option.choices.items()}
    if option.kind == "switch":
        return choices or {"": _("The default"), "yes": _("Yes"), "no": _("No")}
    return {"": _("The default")} | choices if option.derived and choices else choices


def _fields_of(job: Job) -> Fields:
    """An option that follows from others is left empty, so that a choice of it is a change."""
    spec, given = job.spec, given_to(job)
    values = options_of(spec) | {key: given.get(key) for key in DERIVED if key != "workdir"}
    values |= {
        "name": job.name,
        "tz": given.get("tz") if names_zone(spec.when) or spec.local_tz else spec.tz,
    }
    texts = {key: _text(option, values.get(key)) for key, option in OPTIONS.items()}
    # The command is unmasked, since it is saved as it stands.
    texts |= {"when": spec.when, "action": spec.action, "text": spec.run or spec.text}
    return _fields(texts)


def _text(option: Option, value: Any) -> str:
    if value is None:
        return ""
    match option.kind:
        case "switch":
            return "yes" if value else "no" if "no" in _choices(option) else ""
        case "duration":
            return format_duration(timedelta(seconds=value))
        case "grants" | "sources":
            return "\n".join(value)
        case "channels":
            return ", ".join(value)
    return str(value)


def _options(fields: Fields) -> dict[str, Any]:
    options: dict[str, Any] = {key: _value(key, text.strip()) for key, text in fields.items()}
    if "action" in options:
        if (action := options.pop("action")) not in ACTIONS:
            raise Refused(
                _("Choose what the job does: {actions}.").format(actions=", ".join(ACTIONS))
            )
        options[action] = options.pop("text")
    return options


def _value(key: str, text: str) -> object:
    if not text:
        return None
    kind = OPTIONS[key].kind if key in OPTIONS else "count" if key == "max_iterations" else "text"
    if kind in ("switch", "choice"):
        option, value = OPTIONS[key], text == "yes" if kind == "switch" else text
        # A browser sends each list's first choice, though nobody chose it.
        return None if value == option.default and not option.derived else value
    if kind in ("grants", "sources"):
        return text.split("\n")
    try:
        return int(text) if kind == "count" else float(text) if kind == "amount" else text
    except ValueError:
        if kind == "count":
            fault = _('{option} must be a whole number, not "{value}".')
        else:
            fault = _('{option} must be a number, not "{value}".')
        raise Refused(fault.format(option=key, value=text[:50])) from None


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
