"""What requests hold. An unknown field is refused, and one that is left out is left alone."""

from collections.abc import Iterable
from typing import Any, Literal, cast

from msgspec import UNSET, Struct, UnsetType, defstruct
from msgspec.structs import asdict

from wakeful.core.options import LISTS, OPTIONS, Kind, offered
from wakeful.operations.lifecycle import Change
from wakeful.routines.mission.operations import OPTIONS as MISSION_OPTIONS

_TYPES: dict[Kind, Any] = {
    "count": int,
    "amount": float,
    "duration": str | float,
    "switch": bool,
    **dict.fromkeys(LISTS, str | list[str]),
}


class Body(Struct, kw_only=True, forbid_unknown_fields=True):
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not UNSET}


def _body_of(name: str, options: Iterable[str]) -> Any:
    fields = []
    for option in map(OPTIONS.__getitem__, options):
        kind = (
            Literal[(*option.choices,)] if option.kind == "choice" else _TYPES.get(option.kind, str)
        )
        fields.append((option.name, cast(Any, kind) | None | UnsetType, UNSET))
    return defstruct(name, fields, bases=(Body,), kw_only=True)


_ForJobs = _body_of("ForJobs", offered("api"))
_ForMissions = _body_of("ForMissions", (*MISSION_OPTIONS, "accept_sharing"))


class JobOptions(_ForJobs, kw_only=True):  # type: ignore[misc,call-arg,valid-type]
    when: str | UnsetType = UNSET


class NewJob(JobOptions, kw_only=True):  # type: ignore[call-arg]
    when: str


class MissionOptions(_ForMissions, kw_only=True):  # type: ignore[misc,call-arg,valid-type]
    max_iterations: int | UnsetType = UNSET


class NewMission(MissionOptions, kw_only=True):  # type: ignore[call-arg]
    text: str


class Bulk(Body, kw_only=True):
    change: Change
    jobs: list[str] = []
    all: bool = False


class Approval(Body, kw_only=True):
    version: int
    by: str | None = None


class Rejection(Approval, kw_only=True):
    reason: str | None = None


class Rework(Approval, kw_only=True):
    reason: str


class Seen(Body, kw_only=True):
    through: int


class NewChannel(Body, kw_only=True):
    url: str
    secret: str | None = None
    default: bool = False


class FileToApply(Body, kw_only=True):
    file: str
    prune: bool = False
    accept_sharing: bool = False
    dry_run: bool = False


class ForeignFile(Body, kw_only=True):
    path: str
    tz: str | None = None
    again: bool = False
    accept_sharing: bool = False
    dry_run: bool = False
