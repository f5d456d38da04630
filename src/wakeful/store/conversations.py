"""Stores conversations, and the transcript of each turn."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct

from wakeful.core.jobs import split_conversation
from wakeful.core.runs import Run
from wakeful.language import _
from wakeful.store.database import Database, Row, marks
from wakeful.store.rows import to_instant
from wakeful.store.runs import Runs
from wakeful.store.shapes import CONVERSATION_SHAPE, TURN_SHAPE, damage


class Conversation(Struct):
    key: str
    summary: str | None = None
    """What the turns up to `start` came to."""
    start: int = 0
    cleared: datetime | None = None
    spoke: datetime | None = None
    """When the person last wrote in it."""


class SavedTurn(Struct):
    id: int
    run: int
    attempt: int
    conversation: str | None
    attended: bool
    at: datetime
    prompt: str
    answer: str | None
    """None while the turn runs, and if it never finished."""
    transcript: str
    """JSON that belongs to the agent which took the turn."""


class Conversations:
    def __init__(self, db: Database, runs: Runs) -> None:
        self.db = db
        self._runs = runs

    def get(self, key: str) -> Conversation:
        sql = "SELECT summary, start, cleared, spoke FROM conversations WHERE key = ?"
        for row in self.db.rows(sql, key):
            (summary, start, cleared, spoke), bad = CONVERSATION_SHAPE.read(row)
            if bad:
                summary = f"{summary or ''}\n[{damage(_('this conversation'), bad)}]"
            return Conversation(key, summary, start, to_instant(cleared), to_instant(spoke))
        return Conversation(key)

    def keys(self, workdir: str | None = None) -> list[str]:
        """The conversations' keys. The one in which the person spoke last comes first."""
        clause, values = ("WHERE workdir = ?", [workdir]) if workdir else ("", [])
        sql = f"SELECT key FROM conversations {clause} ORDER BY spoke DESC, key"
        return [key for (key,) in self.db.rows(sql, *values) if isinstance(key, str)]

    def set_spoke(self, key: str, now: datetime) -> None:
        self._create(key)
        self.db.execute("UPDATE conversations SET spoke = ? WHERE key = ?", now.timestamp(), key)

    def clear(self, key: str, now: datetime) -> None:
        """Starts the history afresh. The conversation's jobs carry on in it."""
        self._create(key)
        self.db.execute(
            """UPDATE conversations SET summary = NULL, cleared = ?, start = coalesce(
                 (SELECT max(id) FROM turns WHERE conversation = ?), start) WHERE key = ?""",
            *(now.timestamp(), key, key),
        )

    def compact(self, key: str, summary: str, through: int) -> None:
        self.db.execute(
            "UPDATE conversations SET summary = ?, start = ? WHERE key = ? AND start < ?",
            *(summary, through, key, through),
        )

    def save_turn(
        self, run: Run, prompt: str, answer: str | None, added: str, now: datetime
    ) -> bool:
        """Adds a JSON array of steps to a turn. Returns False if the attempt has lost its run."""
        if not self._runs.is_held(run):
            return False
        sql = "SELECT id, answer FROM turns WHERE run = ? AND attempt = ?"
        if found := self.db.rows(sql, run.id, run.attempt):
            ((turn, saved_answer),) = found
            if answer != saved_answer:
                self.db.execute("UPDATE turns SET answer = ? WHERE id = ?", answer, turn)
        else:
            if run.conversation:
                self._create(run.conversation)
            turn = self.db.insert(
                """INSERT INTO turns
                     (run, attempt, conversation, attended, at, prompt, answer, transcript)
                   VALUES (?, ?, ?, ?, ?, ?, ?, '[]')""",
                *(run.id, run.attempt, run.conversation, int(run.job is None), now.timestamp()),
                *(prompt, answer),
            )
        self.db.execute("INSERT INTO steps (turn, added) VALUES (?, ?)", turn, added)
        return True

    def turns(self, key: str, *, after: int = 0, limit: int) -> list[SavedTurn]:
        """The latest turns after the one numbered `after`, oldest first."""
        return self._where(
            "conversation = ? AND id > ? ORDER BY id DESC LIMIT ?", key, after, limit
        )

    def numbered(self, ids: Sequence[int]) -> list[SavedTurn]:
        """The turns with these ids, oldest first."""
        return self._where(f"id IN ({marks(ids)}) ORDER BY id DESC", *ids) if ids else []

    def turns_of_run(self, run: int) -> list[SavedTurn]:
        return self._where("run = ? ORDER BY attempt DESC", run)

    def _create(self, key: str) -> None:
        self.db.execute(
            "INSERT INTO conversations (key, workdir) VALUES (?, ?) ON CONFLICT DO NOTHING",
            key,
            split_conversation(key)[1],
        )

    def _where(self, newest_first: str, *values: object) -> list[SavedTurn]:
        rows = self.db.rows(
            "SELECT id, run, attempt, conversation, attended, at, prompt, answer, transcript "
            f"FROM turns WHERE {newest_first}",
            *values,
        )
        added: dict[int, list[str]] = defaultdict(list)
        if ids := [row[0] for row in rows]:
            sql = f"SELECT turn, added FROM steps WHERE turn IN ({marks(ids)}) ORDER BY turn, id"
            for turn, steps in self.db.rows(sql, *ids):
                added[turn].append(steps)
        return [_to_turn(row, added[row[0]]) for row in reversed(rows)]


def _to_turn(row: Row, added: Sequence[str]) -> SavedTurn:
    """Reads a turn.

    A damaged one has no transcript, and its answer says why.
    """
    (id, run, attempt, key, attended, at, prompt, answer, transcript), bad = TURN_SHAPE.read(row)
    if added and not bad:
        try:
            arrays = [msgspec.json.decode(each, type=list[Raw]) for each in (transcript, *added)]
            transcript = msgspec.json.encode([step for each in arrays for step in each]).decode()
        except (msgspec.DecodeError, UnicodeError):
            bad = ["steps"]
    if bad:
        answer, transcript = f"{answer or ''}\n[{damage(_('this turn'), bad)}]", ""
    when = datetime.fromtimestamp(at, UTC)
    return SavedTurn(id, run, attempt, key, bool(attended), when, prompt, answer, transcript)
