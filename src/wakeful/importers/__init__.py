"""Reads the jobs of other tools. Nothing here runs, stores or changes anything."""

from pathlib import Path
from typing import Any

from wakeful.config.documents import check_size, parse_json, read_text
from wakeful.errors import Refused
from wakeful.importers import crontab, hermes, nanobot, openclaw, openloaf, prompts, qwenpaw
from wakeful.importers.foreign import Foreign, Found, Record
from wakeful.language import _

FORMATS = (
    *(qwenpaw.FORMAT, openloaf.FORMAT, nanobot.FORMAT, openclaw.FORMAT, hermes.FORMAT),
    *(prompts.CLAUDE_CODE, prompts.TUTORIAL, prompts.HARNESSX),
)
"""A job belongs to the first that fits it."""


def find_jobs(path: Path) -> list[Found]:
    """The jobs in a file, or in a tool's folder."""
    if not path.is_dir():
        return _read(path)
    places = {".schedules": ["*.json"], "cron.d": ["[!.]*"]}.get(path.name) or [
        place for each in FORMATS for place in each.places
    ]
    files = dict.fromkeys(f for place in places for f in sorted(path.glob(place)) if f.is_file())
    if not files:
        raise Refused(
            _("No tool's jobs were found in {path}. Name the file itself. {known}").format(
                path=path, known=_known()
            )
        )
    return [found for file in files for found in _read(file)]


def _read(file: Path) -> list[Found]:
    if file.suffix.lower() in (".sqlite", ".sqlite3", ".db"):
        check_size(file)
        return _recognise(openclaw.jobs_in_database(file), file)
    if file.suffix.lower() == ".toml":
        raise Refused(
            _("For a file of wakeful's own, use `wakeful apply {file}`.").format(file=file)
        )
    text = read_text(file)
    if file.suffix.lower() == ".json" or text.lstrip().startswith(("{", "[")):
        return _recognise(parse_json(text, file), file)
    if (found := crontab.read(text, file)) is None:
        raise Refused(
            _("{file} is neither JSON nor a crontab. {known}").format(file=file, known=_known())
        )
    return found


def _recognise(document: Any, file: Path) -> list[Found]:
    under, items = ("", document) if isinstance(document, list) else (None, [document])
    for key in ("jobs", "tasks"):
        if isinstance(document, dict) and isinstance(document.get(key), list):
            under, items = key, document[key]
    records = (Record(item if isinstance(item, dict) else {}, file, under) for item in items)
    found = [_found(record, number) for number, record in enumerate(records, 1)]
    if found and not any(each.tool for each in found):
        raise Refused(
            _("{file} holds no jobs in a known format. {known}").format(file=file, known=_known())
        )
    return found


def _found(record: Record, number: int) -> Found:
    names = [
        value for key in ("id", "name") if isinstance(value := record.data.get(key), str | int)
    ]
    id, label = (
        (str(names[0]), str(names[-1])) if names else ("", _("job {number}").format(number=number))
    )
    format = next((each for each in FORMATS if each.fits(record)), None)
    job: Foreign | str
    try:
        job = format.read(record) if format else _("It is not a job in a known format.")
    except Refused as error:
        job = str(error)
    except RecursionError:
        job = _("It is nested too deeply.")
    return Found(format.tool if format else "", record.file, id, label, job, number)


def _known() -> str:
    tools = ", ".join(each.tool for each in FORMATS)
    return _("wakeful imports from {tools} and crontabs.").format(tools=tools)
