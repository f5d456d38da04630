"""Finds the jobs that hold some words, without reading most of the others.

Each full block of jobs has a row with all its distinct words, so a search reads only the blocks
that hold what it looks for. The janitor writes those rows, and an add does not touch them.
A block whose words are not known is always read.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from wakeful.core.jobs import JobState
from wakeful.store.database import Database, marks

BLOCK = 1000
"""Job `seq` is in block `seq // BLOCK`. Stored rows depend on it."""
FEW = 5000
"""So many jobs are read sooner by their state than by their words."""


class JobSearch:
    def __init__(self, db: Database) -> None:
        self.db = db

    def found(self, states: Sequence[JobState], search: str, *, failing: bool) -> Iterator[int]:
        """The `seq` of each job that holds every word, newest first. It reads as it is asked."""
        words = words_of(search)
        patterns = ["%" + re.sub("([!%_])", r"!\1", word) + "%" for word in words]
        # So few digits are in many ids by chance.
        short = any(re.fullmatch("[0-9a-f]{1,3}", word) for word in words)
        text = "replace(text, id, '')" if short else "text"
        select = f"SELECT seq FROM jobs WHERE {_holds(text, patterns)}"
        select += " AND failures > 0" if failing else ""
        among = f"IN ({marks(states)})"
        many = f"SELECT 1 FROM jobs WHERE state {among} LIMIT 1 OFFSET {FEW}"
        if not self.db.value(many, *states):
            select += f" AND state {among} ORDER BY seq + 0 DESC"
            yield from self.db.integers(select, *patterns, *states)
            return
        select += f" AND state || '' {among} AND seq >= ? AND seq < ? ORDER BY seq DESC"
        for block in self._blocks_with(patterns):
            yield from self.db.integers(select, *patterns, *states, *_span(block))

    def next_block(self) -> int | None:
        """A full block whose words are not known, if there is one."""
        last = self._last_block()
        dropped = "SELECT min(block) FROM job_words WHERE words IS NULL AND block < ?"
        block: int | None = self.db.value(dropped, last)
        if block is None and (first := self._first_unlisted(last)) < last:
            return first
        return block

    def gather(self) -> None:
        """Stores the words of one more block."""
        if (block := self.next_block()) is None:
            return
        rows = self.db.rows("SELECT text FROM jobs WHERE seq >= ? AND seq < ?", *_span(block))
        # A damaged text must not hide the others, and SQLite's LIKE stops at a NUL.
        texts = " ".join(str(text) for (text,) in rows).replace("\0", " ")
        self.db.execute(
            "INSERT INTO job_words VALUES (?, ?) "
            "ON CONFLICT (block) DO UPDATE SET words = excluded.words",
            *(block, " ".join(dict.fromkeys(texts.split()))),
        )

    def forget(self, seqs: Collection[int]) -> None:
        """Drops the words of the blocks in which these jobs were edited or deleted."""
        if blocks := {seq // BLOCK for seq in seqs}:
            sql = f"UPDATE job_words SET words = NULL WHERE block IN ({marks(blocks)})"
            self.db.execute(sql, *blocks)

    def _blocks_with(self, patterns: list[str]) -> Iterator[int]:
        block = self._first_unlisted(last := self._last_block())
        yield from range(last, block - 1, -1)
        sql = f"""SELECT block FROM job_words WHERE block < ?
                  AND (words IS NULL OR {_holds("words", patterns)}) ORDER BY block DESC LIMIT 1"""
        while (block := self.db.value(sql, block, *patterns)) is not None:
            yield block

    def _first_unlisted(self, last: int) -> int:
        listed = self.db.value("SELECT max(block) FROM job_words WHERE block < ?", last)
        return 0 if listed is None else int(listed) + 1

    def _last_block(self) -> int:
        return int(self.db.value("SELECT max(seq) FROM jobs") or 0) // BLOCK


def words_of(search: str | None) -> list[str]:
    """A job must hold them all, in any order."""
    return (search or "").lower().split()


def _holds(column: str, patterns: list[str]) -> str:
    return " AND ".join([f"{column} LIKE ? ESCAPE '!'"] * len(patterns)) or "TRUE"


def _span(block: int) -> tuple[int, int]:
    return block * BLOCK, (block + 1) * BLOCK
