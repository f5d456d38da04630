"""Turns a job into the texts of a form's fields, and those texts into options."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from wakeful.core.commands import BUTTONS, commands_as
from wakeful.core.jobs import Job
from wakeful.core.options import ACTIONS, DERIVED, FOR_ASK, Option, offered, refused
from wakeful.errors import Refused
from wakeful.language import _, naming, pgettext
from wakeful.operations.defaults import given_to, names_zone
from wakeful.operations.options import options_of
from wakeful.timing import format_duration

OPTIONS = offered("form")
FIELDS = ("when", "action", "text", *(key for key in OPTIONS if key not in ACTIONS))
_GROUPED = re.compile(r"\d{1,3}([, ]\d{3})+(\.\d*)?")
"""Only whole thousands: "2,5" is two and a half to some people, and must not become 25."""

Fields = dict[str, str]


@contextmanager
def in_forms_words() -> Iterator[None]:
    """Makes sentences use the fields' labels, and no commands. It also decorates a handler."""
    labels = {key: _(option.title) for key, option in OPTIONS.items() if option.title}
    labels |= dict.fromkeys(ACTIONS, _("Prompt, command or text"))
    labels |= {"when": pgettext("form", "When"), "max_iterations": _("Most iterations")}
    for key, label in list(labels.items()):
        option, flag = OPTIONS.get(key), f"--{key.replace('_', '-')}"
        choices = {value: _(words) for value, words in option.choices.items()} if option else {}
        labels[(option and option.flag) or flag] = choices.get("yes", label)
        labels |= {f"{flag} {value}": words for value, words in choices.items() if value}
    labels["accept_sharing"] = _("Accept sharing the folder")
    labels["--allow write"] = "write"
    with naming({key: f"“{label}”" for key, label in labels.items()}), commands_as(BUTTONS):
        yield


def fields_in(data: Fields, prefix: str = "", keys: tuple[str, ...] = FIELDS) -> Fields:
    """Browsers send every line break as CRLF."""
    return {key: data.get(prefix + key, "").replace("\r\n", "\n") for key in keys}


def fields_of(job: Job) -> Fields:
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
    return fields_in(texts)


def choices_of(option: Option) -> dict[str, str]:
    choices = {value: _(words) for value, words in option.choices.items()}
    if option.kind == "switch":
        return choices or {"": _("The default"), "yes": _("Yes"), "no": _("No")}
    return {"": _("The default")} | choices if option.derived and choices else choices


def options_in(fields: Fields) -> dict[str, Any]:
    if fields.get("action", "ask") != "ask":  # The form then hides these.
        fields = {key: text for key, text in fields.items() if key not in FOR_ASK}
    options: dict[str, Any] = {key: _value(key, text.strip()) for key, text in fields.items()}
    if "action" in options:
        if (action := options.pop("action")) not in ACTIONS:
            raise Refused(
                _("Choose what the job does: {actions}.").format(actions=", ".join(ACTIONS))
            )
        if not options["text"]:
            raise refused(action, _("Fill in {key}."))
        options[action] = options.pop("text")
    return options


def _text(option: Option, value: Any) -> str:
    if value is None:
        return ""
    match option.kind:
        case "switch":
            return "yes" if value else "no" if "no" in choices_of(option) else ""
        case "duration":
            return format_duration(timedelta(seconds=value))
        case "grants" | "sources":
            return "\n".join(value)
        case "channels":
            return ", ".join(value)
        case "amount":
            return str(value).removesuffix(".0")
    return str(value)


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
    return _number(key, text, whole=kind == "count") if kind in ("count", "amount") else text


def _number(key: str, text: str, *, whole: bool) -> float:
    digits = unicodedata.normalize("NFKC", text).removeprefix("" if whole else "$")
    if _GROUPED.fullmatch(digits) and not digits.startswith("0"):
        digits = re.sub("[, ]", "", digits)
    try:
        return int(digits) if whole else float(digits)
    except ValueError:
        if whole:
            fault = _('{key} must be a whole number, not "{value}".')
        else:
            fault = _('{key} must be a number, not "{value}".')
        raise refused(key, fault, value=text[:50]) from None
