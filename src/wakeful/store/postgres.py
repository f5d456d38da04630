"""The PostgreSQL driver: one schema, shared by nodes on any number of machines."""

import os
import re
import selectors
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from wakeful.errors import Contended, StoreError
from wakeful.language import _
from wakeful.store.database import NEWEST, Database, Row
from wakeful.store.leases import WRITE_LOCK, Leases
from wakeful.store.sqlite import SQLite
from wakeful.store.tables import PAGE, copy_rows, tables_of

Connection = psycopg.Connection[Any]

SCHEMA = "wakeful"

_SESSION = f"""
    SET search_path = {SCHEMA};
    SET default_transaction_isolation = 'read committed';
    -- A queue's statistics are always stale, and each query here has an index made for it.
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_SNAPSHOT = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET idle_in_transaction_session_timeout = 0"""
_LOST_A_RACE = (psycopg.errors.DeadlockDetected, psycopg.errors.UniqueViolation)


class Postgres(Database):
    shared = True
    for_update = "FOR UPDATE"
    skip_locked = "FOR UPDATE SKIP LOCKED"
    errors = psycopg.Error

    def __init__(self, url: str, lease: float) -> None:
        super().__init__()
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise StoreError(
                _(
                    "The database's URL cannot be read. Write "
                    "postgresql://USER:PASSWORD@HOST/DATABASE, with any special character in the "
                    "password percent-encoded."
                )
            ) from None
        port = f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        # Without these, a server that has silently gone would hold a thread for minutes.
        self._options: dict[str, Any] = {
            "application_name": "wakeful",
            "connect_timeout": 5,
            "tcp_user_timeout": int(lease * 1000),
            "keepalives_idle": max(int(lease / 3), 1),
            **given,
        }
        self._lease = lease
        self._leases = Leases(self, lease)
        self._signature = os.urandom(6).hex()
        self._reached = False
        self._down_since: float | None = None

    def hold(self, node: str) -> None:
        self._leases.hold(node)

    def release(self, node: str) -> None:
        self._leases.release(node)

    def is_held(self, node: str) -> bool:
        return self._leases.is_held(node)

    def has_lapsed(self, node: str) -> bool:
        return self._leases.has_lapsed(node)

    def check(self) -> None:
        """Checks only that the store can be read, since the server looks after its own files."""
        self.value(NEWEST)

    def columns(self, table: str) -> list[str]:
        sql = """SELECT column_name FROM information_schema.columns
                 WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position"""
        return [name for (name,) in self.rows(sql, SCHEMA, table)]

    def numbering(self) -> dict[str, int]:
        sql = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = ?"
        # A sequence is named TABLE_COLUMN_seq.
        return {name.rsplit("_", 2)[0]: last for name, last in self.rows(sql, SCHEMA) if last}

    def back_up(self, target: Path, *, replace: bool = False) -> None:
        from wakeful.store.new_files import new_file

        with new_file(target, replace=replace) as draft, closing(SQLite(draft)) as new:
            new.migrate(to=self.value(NEWEST))
            with new.write(), self._snapshot() as pages:
                copy_rows(self, new, tables_of(new), pages=pages)

    @contextmanager
    def _snapshot(self) -> Iterator[Callable[[str], Iterator[list[Row]]]]:
        """Gives a way to read queries by the page, all as of one instant. It holds up no write."""

        def pages(sql: str) -> Iterator[list[Row]]:
            connection.execute(f"DECLARE pages NO SCROLL CURSOR FOR {sql}".encode(), prepare=False)
            fetch = f"FETCH {PAGE} FROM pages".encode()
            while rows := connection.execute(fetch, prepare=False).fetchall():
                yield rows
            connection.execute("CLOSE pages", prepare=False)

        try:
            with closing(self._connect()) as connection:
                connection.execute(_SNAPSHOT.encode())
                yield pages
        except psycopg.Error as error:
            raise self._explain(error) from error

    def continue_numbering(self, table: str, column: str, last: int) -> None:
        self.rows("SELECT setval(pg_get_serial_sequence(?, ?), ?)", table, column, last)

    def _prepare_schema(self) -> None:
        if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = ?", SCHEMA):
            self.execute(f"CREATE SCHEMA {SCHEMA}")
        self.execute("CREATE TABLE IF NOT EXISTS leases (node TEXT PRIMARY KEY, until TIMESTAMPTZ)")

    def _in_dialect(self, statement: str) -> str:
        # Ranges over ids and names rely on the order of bytes, as SQLite has it.
        statement = statement.replace(" TEXT", ' TEXT COLLATE "C"')
        return statement.replace("{serial}", "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY")

    def _borrow(self) -> Any:
        # An idle connection has nothing to say, unless the server has closed it.
        while _has_input(connection := super()._borrow()):
            connection.close()
        return connection

    def _connect(self) -> Connection:
        """Waits for a server that was there before, for as long as a lease lasts."""
        while True:
            try:
                connection = self._open()
            except psycopg.OperationalError:
                self._down_since = self._down_since or time.monotonic()
                if not self._reached or time.monotonic() - self._down_since > self._lease:
                    raise
                time.sleep(0.1)
            else:
                self._reached, self._down_since = True, None
                return connection

    def _open(self) -> Connection:
        connection = psycopg.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, **self._options
        )
        # A node that is frozen inside a transaction loses its locks along with its lease.
        frozen = f"SET idle_in_transaction_session_timeout = {int(self._lease * 1000)};"
        connection.execute((frozen + _SESSION).encode())
        return connection

    def _execute(self, connection: Connection, sql: str, values: Row) -> psycopg.Cursor[Any]:
        return connection.execute(_numbered(sql), values)

    def _execute_many(self, connection: Connection, sql: str, rows: Sequence[Row]) -> None:
        if len(rows) == 1:  # A pipeline costs more than it saves.
            self._execute(connection, sql, rows[0])
        else:
            connection.cursor().executemany(_numbered(sql), rows)

    def _insert(self, connection: Connection, sql: str, values: Row, returning: str) -> int | None:
        key: int | None = self.value(f"{sql} RETURNING {returning}", *values)
        return key

    def _keep_format(self, version: int, backups: Path | None) -> None:
        from wakeful.store.new_files import make_room

        if backups:
            # This transaction waits for the copy, which can take longer than a lease.
            self.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            name = re.sub(r"\W+", "-", self.name)
            self.back_up(make_room(backups / f"{name}-format-{version}.db"), replace=True)

    def _begin(self, connection: Connection, concurrent: bool) -> None:
        lock = "pg_advisory_xact_lock_shared" if concurrent else "pg_advisory_xact_lock"
        begin = f"BEGIN; SELECT {lock}({WRITE_LOCK}); {NEWEST if self.format else ''}"
        results = connection.execute(begin.encode(), prepare=False)
        if self.format:
            while results.nextset():
                pass
            self._refuse_newer(results.fetchall()[0][0], self.format)

    def _commit(self, connection: Connection, changed: bool) -> None:
        if connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            # A caller swallowed a statement's error. COMMIT would roll back and not say so.
            raise psycopg.OperationalError("an earlier statement of the transaction failed")
        notify = f"NOTIFY {SCHEMA}, '{self._signature}';" if changed else ""
        connection.execute(f"{notify} COMMIT".encode(), prepare=False)

    def _roll_back(self, connection: Connection) -> None:
        with suppress(psycopg.Error):  # The server has rolled back for a lost connection.
            connection.rollback()

    def tables(self) -> list[str]:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = ?"
        return [name for (name,) in self.rows(sql, SCHEMA)]

    def _explain(self, error: Exception) -> StoreError:
        cause = str(error).partition("\n")[0].rstrip(".")
        kind = Contended if isinstance(error, _LOST_A_RACE) else StoreError
        return kind(
            _("Cannot use the database {name}: {cause}.").format(name=self.name, cause=cause)
        )

    def _listen(self, on_change: Callable[[], None]) -> Callable[[], None]:
        stopped = threading.Event()

        def subscribe() -> Connection:
            connection = self._open()
            connection.execute(f"LISTEN {SCHEMA}".encode())
            return connection

        def hear(connection: Connection | None) -> None:
            while not stopped.is_set():
                with suppress(psycopg.Error), connection or subscribe() as listening:
                    on_change()  # Whatever was written while it was away.
                    while not stopped.is_set():
                        for notice in listening.notifies(timeout=5, stop_after=1):
                            if notice.payload != self._signature:
                                on_change()
                connection = None
                stopped.wait(0.2)

        try:
            first = subscribe()
        except psycopg.Error as error:
            raise self._explain(error) from error
        threading.Thread(target=hear, args=[first], name="wakeful-listener", daemon=True).start()
        return stopped.set


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


def _has_input(connection: Connection) -> bool:
    if connection.closed:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
