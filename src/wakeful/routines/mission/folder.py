"""`missions/<id>/` in the home: a view to read. Only `prd.json` is read back, before approval."""

import json
from dataclasses import asdict
from pathlib import Path

from wakeful.config.documents import check_keys, read_text, write_privately
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.routines.mission.contract import MAX_PLAN_BYTES, Story, read_stories
from wakeful.routines.mission.progress import Progress

PRD = "prd.json"


def write_view(folder: Path, progress: Progress) -> None:
    spec, checkout = progress.job.spec, progress.contract and progress.contract.checkout
    stories = [
        asdict(each.story)
        | ({"state": each.state, "passes": each.passed} if progress.steps else {})
        for each in progress.stories.values()
    ]
    config = {
        "state": progress.state,
        "workdir": spec.workdir,
        "branch": checkout.branch if checkout else None,
        "iterations": progress.iterations,
        "max_iterations": progress.max_iterations,
        **{key: getattr(spec, key) for key in ("max_tokens", "max_usd", "allow")},
    }
    log = (
        f"{run.finished:%Y-%m-%d %H:%M:%S} UTC  {run.step}  {run.state}\n"
        f"{run.result or run.error or run.reason or ''}".rstrip()
        for run in progress.steps
        if run.finished
    )
    files = {
        "task.md": spec.text,
        PRD: json.dumps({"stories": stories}, indent=2, ensure_ascii=False),
        "progress.txt": "\n\n".join(log),
        "loop_config.json": json.dumps(config, indent=2, ensure_ascii=False),
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in files.items():
        write_privately(folder / name, f"{text}\n")


def read_prd(folder: Path) -> list[Story] | None:
    """None if the file is not there, as when another machine made the plan."""
    if not (path := folder / PRD).exists():
        return None
    try:
        document = json.loads(read_text(path, max_bytes=10 * MAX_PLAN_BYTES))
        json.dumps(document, ensure_ascii=False).encode()  # Half of a character cannot be stored.
    except (ValueError, RecursionError) as error:
        raise Refused(
            _(
                "{path} is not valid JSON: {error}. Fix it, or delete it to keep the plan as it "
                "was."
            ).format(path=path, error=error)
        ) from None
    if isinstance(document, dict):
        document = check_keys(document, ["stories"], str(path)).get("stories")
    return read_stories(document, str(path))
