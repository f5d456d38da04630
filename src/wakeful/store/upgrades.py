"""The parts of migrations that SQL cannot do. They run in the migration's transaction."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Protocol

import msgspec

from wakeful.core.fingerprints import fingerprint
from wakeful.core.jobs import Job, Spec
from wakeful.errors import EarlierRelease, WakefulError
from wakeful.language import _
from wakeful.timing import Schedule

PAGE = 500
_JOBS = "SELECT seq, spec, schedule, node, waits_for FROM jobs WHERE seq > ? ORDER BY seq LIMIT ?"
_DAMAGE = (msgspec.DecodeError, WakefulError, ValueError, TypeError, LookupError)


class Statements(Protocol):
    name: str

    def is_held(self, node: str) -> bool: ...

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]: ...

    def many(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> None: ...


class Process(msgspec.Struct):
    """The part of a node's profile that every format has."""

    host: str = "?"
    pid: int = 0


def running_nodes(db: Statements) -> dict[str, Process]:
    found = {}
    for node, profile in db.rows("SELECT id, profile FROM nodes"):
        if db.is_held(node):
            found[node] = Process()
            with suppress(*_DAMAGE):
                found[node] = msgspec.json.decode(profile, type=Process)
    return found


def refuse_under_nodes(db: Statements) -> None:
    """A node of the old format could not record the work that it has in hand."""
    for process in running_nodes(db).values():
        raise EarlierRelease(
            _(
                "The database {name} needs an upgrade, but an earlier release of wakeful is "
                "running on it (process {pid} on {host}). Nothing was changed. Stop that process, "
                "and try again. If it is the service, run `wakeful service uninstall`, and then "
                "`wakeful service install`."
            ).format(name=db.name, pid=process.pid, host=process.host)
        )


def upgrade_jobs(db: Statements) -> None:
    """Splits each job's `tuning`, and replaces the fingerprint that covered its description."""
    after = 0
    while page := db.rows(_JOBS, after, PAGE):
        upgraded = []
        for row in page:
            with suppress(*_DAMAGE):  # It stays as it is, and is reported when it is read.
                upgraded.append(_upgraded(*row))
        db.many("UPDATE jobs SET spec = ?, fingerprint = ? WHERE seq = ?", upgraded)
        after = page[-1][0]


def _upgraded(
    seq: int, stored: str, times: str, node: str | None, waits_for: str | None
) -> tuple[str, int, int]:
    values = msgspec.json.decode(msgspec.convert(stored, str), type=dict[str, Any])
    tuning = dict(values.pop("tuning", {}))
    if url := tuning.pop("url_secret", None):
        values["webhook"] = {"url": url, "signing": tuning.pop("signing_secret", None)}
    if tuning:
        values["routine_data"] = msgspec.json.encode(tuning).decode()
    spec, schedule = msgspec.convert(values, Spec), msgspec.json.decode(times, type=Schedule)
    created = datetime.fromtimestamp(0, UTC)
    job = Job(seq, "", "", "active", spec, schedule, None, created, node=node, waits_for=waits_for)
    return msgspec.json.encode(spec).decode(), fingerprint(job), seq


UPGRADES = {2: upgrade_jobs}
"""By the migration's number. Each runs after its script."""
