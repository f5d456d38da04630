"""Records each request to a model: reserved before it is made, settled afterwards."""

from typing import Literal

from msgspec import Struct

from wakeful.core.runners import CAPS_MONEY
from wakeful.core.runs import Run
from wakeful.store.database import Database, marks

_TOTALS = "count(*), coalesce(sum(tokens), 0), coalesce(sum(usd), 0), count(*) - count(usd)"
_REPORTED, _MEASURED = 1, 2
"""Who counted a settled entry: the provider, or wakeful. One that is not settled has 0."""
_ESTIMATED = f"coalesce(sum(CASE WHEN settled = {_REPORTED} THEN 0 ELSE tokens END), 0)"


class Spending(Struct, frozen=True):
    requests: int = 0
    tokens: int = 0
    known_usd: float = 0.0
    unpriced: int = 0
    """Requests to models whose price is not known."""
    estimated_tokens: int = 0
    """Those of `tokens` that no provider reported. Only `Ledger.grouped` works it out."""

    @property
    def usd(self) -> float | None:
        return None if self.unpriced else self.known_usd


class Ledger:
    def __init__(self, db: Database) -> None:
        self.db = db

    def total(self, of: Literal["day", "job", "run"], key: str | int) -> Spending:
        (row,) = self.db.rows(f"SELECT {_TOTALS} FROM ledger WHERE {of} = ?", key)
        return _spending(*row)

    def held(self, of: Literal["day", "job"], key: str | int, beside: Run) -> float:
        """The dollars that other turns under way have booked whole, and will mostly give back."""
        usd = self.db.value(
            f"""SELECT sum(l.usd) FROM runs r JOIN ledger l ON l.run = r.id
                WHERE r.state = 'running' AND r.id != ? AND l.{of} = ? AND l.settled = 0
                  AND l.model IN ({marks(CAPS_MONEY)})""",
            *(beside.id, key, *CAPS_MONEY),
        )
        return float(usd or 0)

    def grouped(self, by: Literal["day", "name"], since: str) -> dict[str | None, Spending]:
        """Spending from the day `since` on. People's own turns have no name."""
        sql = f"""SELECT {by}, {_TOTALS}, {_ESTIMATED} FROM ledger
                  WHERE day >= ? GROUP BY {by} ORDER BY {by}"""
        return {key: _spending(*totals) for key, *totals in self.db.rows(sql, since)}

    def reserve(self, run: Run, day: str, model: str, tokens: int, usd: float | None) -> int:
        id = self.db.insert(
            "INSERT INTO ledger (day, job, name, run, model, tokens, usd) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(day, run.job_seq, run.name, run.id, model, tokens, usd),
        )
        self._tally(run)
        assert id is not None
        return id

    def settle(self, run: Run, entry: int, tokens: int, usd: float | None, estimated: bool) -> None:
        sql = "UPDATE ledger SET tokens = ?, usd = ?, settled = ? WHERE id = ?"
        self.db.execute(sql, tokens, usd, _MEASURED if estimated else _REPORTED, entry)
        self._tally(run)

    def _tally(self, run: Run) -> None:
        spent = self.total("run", run.id)
        run.tokens, run.usd = spent.tokens, spent.usd
        self.db.execute(
            "UPDATE runs SET tokens = ?, usd = ? WHERE id = ?", run.tokens, run.usd, run.id
        )


def _spending(
    requests: int, tokens: int, usd: float, unpriced: int, estimated: int = 0
) -> Spending:
    return Spending(requests, int(tokens), float(usd), unpriced, int(estimated))
