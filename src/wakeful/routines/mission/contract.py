"""What the person approves: the stories, and where the work happens."""

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct

from wakeful.config.documents import check_keys, convert
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.shell.git import Checkout

MAX_STORIES = 50
MAX_PLAN_BYTES = 100_000


@dataclass
class Story:
    """One piece of work. `check` is a shell command; `protect` lists files and folders."""

    id: str
    title: str
    description: str
    acceptance: list[str]
    priority: int
    check: str | None = None
    protect: list[str] = field(default_factory=list)


class Contract(Struct, frozen=True):
    stories: list[Story]
    workdir: str
    checkout: Checkout | None
    """None when the work is done in place."""
    dirty: bool = False
    trials: dict[str, str] = {}
    """How each check came out before any work."""
    absent: tuple[str, ...] = ()
    """Protected paths that do not exist."""
    digests: dict[str, str] | None = None
    """For work in place: the protected files as they were at the start."""
    note: str | None = None
    """What the person wrote when they approved it."""

    @property
    def protected(self) -> list[str]:
        """Each worker keeps off them all, or it could bend the test of another story."""
        return sorted({path for story in self.stories for path in story.protect})

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def decode(cls, text: str | None) -> "Contract":
        return msgspec.json.decode(text or "", type=cls)


def read_stories(given: Any, place: str) -> list[Story]:
    """Checks stories from a model or from a person's editor, and puts them in working order."""
    if not isinstance(given, list) or not 1 <= len(given) <= MAX_STORIES:
        raise Refused(
            _("{place}: stories must be a list of 1 to {most} stories.").format(
                place=place, most=MAX_STORIES
            )
        )
    stories = [
        _story(each, _("{place}, story {n}").format(place=place, n=n))
        for n, each in enumerate(given, 1)
    ]
    if len(msgspec.json.encode(stories)) > MAX_PLAN_BYTES:
        raise Refused(
            _("{place}: the stories may have {most:,} bytes in all.").format(
                place=place, most=MAX_PLAN_BYTES
            )
        )
    ids = [story.id.casefold() for story in stories]
    if twice := next((id for id in ids if ids.count(id) > 1), None):
        raise Refused(
            _('{place}: two stories have the id "{twice}". Give each its own.').format(
                place=place, twice=twice
            )
        )
    return sorted(stories, key=lambda story: story.priority)


def _story(given: Any, place: str) -> Story:
    if not isinstance(given, dict):
        raise Refused(_("{place} must be an object.").format(place=place))
    values = check_keys(given, [each.name for each in fields(Story)], place)
    if type(values.get("id")) is int:
        values["id"] = str(values["id"])
    story = convert({k: v for k, v in values.items() if v is not None}, Story, place)
    if not re.fullmatch(r"\w[\w.-]{0,39}", story.id):
        raise Refused(
            _('{place}: id must be one word of 40 characters at most, such as "parser".').format(
                place=place
            )
        )
    acceptance = [criterion.strip() for criterion in story.acceptance if criterion.strip()]
    if not story.title.strip() or not acceptance:
        raise Refused(
            _("{place} needs a title, and at least one criterion in acceptance.").format(
                place=place
            )
        )
    if "\0" in f"{story.check}{story.title}":
        raise Refused(_("{place} holds a NUL character. Remove it.").format(place=place))
    return replace(
        story,
        title=" ".join(story.title.split()),
        acceptance=acceptance,
        check=(story.check or "").replace("\r\n", "\n").strip() or None,
        protect=[_protected(path, place) for path in story.protect],
    )


def _protected(text: str, place: str) -> str:
    path = PurePosixPath(text.strip().replace("\\", "/"))
    outside = PureWindowsPath(path).anchor or ".." in path.parts
    if outside or not path.parts or not text.isprintable() or {"*", "?"} & set(text):
        raise Refused(
            _(
                '{place}: cannot protect "{path}". Name a file or a folder inside the '
                'workdir, with no wildcard, such as "tests/test_parser.py".'
            ).format(place=place, path=text[:100])
        )
    return str(path)
