"""The SQLite driver: one file, shared by the processes of one machine."""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from wakeful.errors import StoreError
from wakeful.language import _
from wakeful.store.database import NEWEST, Database, Row, T
from wakeful.store.peers import Peers

BUSY_SECONDS = 30
CHECKED_BYTES = 4 * 1024 * 1024
"""A store up to this size is read through before the first write: it takes milliseconds."""


class SQLite(Database):
    errors = sqlite3.Error

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path = path.expanduser().resolve()
        self.name = str(path)
        self.files = files_of(path)
        *self._traces, self._backups = self.files[1:]
        self._peers = Peers(self._traces[-1])
        self._writing = threading.RLock()  # It knows its owner, which `_abandon` relies on.
        self._vetted = self._filled = False
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._refuse_if_lost()
            if not path.exists():
                self._peers.remove_folder()
                # SQLite gives its side files the mode of this one.
                path.touch(mode=0o600)
            self._inode = path.stat().st_ino
        except OSError as error:
            raise StoreError(
                _("Cannot open the database {path}: {cause}.").format(
                    path=path, cause=error.strerror
                )
            ) from None

    def migrate(self, backups: Path | None = None, *, to: int | None = None) -> None:
        super().migrate(backups, to=to)
        self._filled = True
        with suppress(StoreError):  # A store in a read-only folder can still be read.
            self._peers.create()  # It stays, and shows that an empty file here was once a store.

    def hold(self, node: str) -> None:
        self._peers.hold(node)

    def release(self, node: str) -> None:
        self._peers.release(node)

    def is_held(self, node: str) -> bool:
        return self._peers.is_held(node)

    def check(self) -> None:
        if (finding := self.value("PRAGMA quick_check(1)")) != "ok":
            raise self._damaged(finding.splitlines()[-1])

    def back_up(self, target: Path, *, replace: bool = False) -> None:
        from wakeful.store.new_files import new_file

        try:
            # It has a connection of its own, because VACUUM cannot run inside a transaction.
            with new_file(target, replace=replace) as draft, closing(self._connect()) as reader:
                try:
                    reader.execute("VACUUM INTO ?", [str(draft)])
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorname != "SQLITE_FULL":
                        raise
                    # The target's disk is the one that is full, and it may not be the store's.
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _keep_format(self, version: int, backups: Path | None) -> None:
        from wakeful.store.new_files import make_room

        self.back_up(make_room(self._backups / f"format-{version}.db"), replace=True)

    def _in_dialect(self, statement: str) -> str:
        return statement.replace("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT")

    def _connect(self) -> sqlite3.Connection:
        self._refuse_if_replaced()
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            # On macOS a plain fsync leaves the data in the drive's cache. Others ignore these.
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA checkpoint_fullfsync = ON")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _execute(self, connection: sqlite3.Connection, sql: str, values: Row) -> sqlite3.Cursor:
        return connection.execute(sql, values)

    def _fetch(
        self,
        gather: Callable[[Iterable[Row]], T],
        connection: sqlite3.Connection,
        sql: str,
        values: Row,
    ) -> T:
        """Reads rows. Text that is not UTF-8 comes as bytes, so that it spoils only one value."""
        try:
            return gather(self._execute(connection, sql, values))
        except sqlite3.OperationalError as error:
            if hasattr(error, "sqlite_errorcode"):  # Only a failure to decode has none.
                raise
        connection.text_factory = _text_or_bytes
        try:
            return gather(self._execute(connection, sql, values))
        finally:
            connection.text_factory = str

    def _insert(
        self, connection: sqlite3.Connection, sql: str, values: Row, returning: str
    ) -> int | None:
        # RETURNING builds a temporary table, which costs as much as the insert itself.
        cursor = connection.execute(sql, values)
        return cursor.lastrowid if cursor.rowcount else None

    def _execute_many(self, connection: sqlite3.Connection, sql: str, rows: Sequence[Row]) -> None:
        connection.executemany(sql, rows)

    def _begin(self, connection: sqlite3.Connection, concurrent: bool) -> None:
        # Threads queue here, because SQLite's own wait for a lock is a series of sleeps.
        self._writing.acquire()
        self._refuse_if_replaced()
        if not self._vetted:
            self._vet(connection)
        connection.execute("BEGIN IMMEDIATE")
        if self.format:
            self._refuse_newer(connection.execute(NEWEST).fetchone()[0], self.format)

    def _commit(self, connection: sqlite3.Connection, changed: bool) -> None:
        connection.execute("COMMIT")
        self._writing.release()
        if changed:
            self._peers.announce()

    def _roll_back(self, connection: sqlite3.Connection) -> None:
        connection.rollback()
        self._writing.release()

    def _abandon(self, connection: sqlite3.Connection) -> None:
        connection.close()
        with suppress(RuntimeError):  # Ctrl-C can come just before or after the lock changes hands.
            self._writing.release()

    def _refuse_if_lost(self) -> None:
        """Raises if a store was here and its file is missing or empty.

        SQLite would take a missing or empty file for a new store, and discard its log.
        """
        if _has_data(self.path):
            return
        traces = [file for file in self._traces if file.exists()]
        emptied = self.path.exists()
        # Removing a store that was closed is how a person starts afresh.
        closed = traces == self._traces[-1:] and not any(traces[0].iterdir())
        # The second look is for a store that another process has just made.
        if traces and (emptied or not closed) and not _has_data(self.path):
            names = ", ".join(file.name for file in [self.path, *traces] if file.exists())
            finding = (
                _("the file is empty, but a database was there")
                if emptied
                else _("the file is missing, but a database was there")
            )
            raise StoreError(
                _(
                    "The database {name} is damaged ({finding}). Stop any wakeful that is "
                    "running, and move these out of that folder: {names}. Then copy a backup "
                    "there as {file}, or run wakeful again to start afresh."
                ).format(name=self.name, finding=finding, names=names, file=self.path.name)
            )

    def _refuse_if_replaced(self) -> None:
        """Raises if the open file was removed, emptied or replaced.

        What is written to a file that has lost its name would be acknowledged, and then lost.
        """
        with suppress(OSError):
            found = self.path.stat()
            if found.st_ino == self._inode and (found.st_size or not self._filled):
                return
        raise StoreError(
            _(
                "The database {name} was removed, emptied or replaced while this process had it "
                "open. Nothing was saved. Stop this process, and start it again."
            ).format(name=self.name)
        )

    def _vet(self, connection: sqlite3.Connection) -> None:
        if self.path.stat().st_size <= CHECKED_BYTES:
            self.check()
        deadline = time.monotonic() + BUSY_SECONDS
        while not self._vetted:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                self._vetted = True
            except sqlite3.OperationalError as error:
                # Two processes that make a store at once: this statement does not wait by itself.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def tables(self) -> list[str]:
        return [
            name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]

    def columns(self, table: str) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)]

    def numbering(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"))

    def continue_numbering(self, table: str, column: str, last: int) -> None:
        self.execute("DELETE FROM sqlite_sequence WHERE name = ?", table)
        self.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last)

    def _explain(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self._damaged(str(error))
        advice = {
            "FULL": _("Free some space on that disk."),
            "IOERR": _("Check that the disk has space and works."),
            "BUSY": _("Another process has locked it, and may be frozen."),
            "READONLY": _("Check who owns it and its folder."),
            "CANTOPEN": _("Check that it is a file, and who owns it and its folder."),
        }.get(code.removeprefix("SQLITE_").partition("_")[0], "")
        return StoreError(
            _("Cannot use the database {name}: {error}. Nothing was saved. {advice}")
            .format(name=self.name, error=error, advice=advice)
            .rstrip()
        )

    def _damaged(self, finding: str) -> StoreError:
        return StoreError(
            _(
                "The database {name} is damaged ({finding}), and was left as it is. Restore it "
                "from a backup, or move it away to start afresh."
            ).format(name=self.name, finding=finding)
        )

    def _listen(self, on_change: Callable[[], None]) -> Callable[[], None]:
        return self._peers.listen(on_change)


def files_of(path: Path) -> tuple[Path, ...]:
    """A store's file, and all that is kept beside it."""
    return tuple(Path(f"{path}{end}") for end in ("", "-wal", "-shm", "-peers", "-backups"))


def _has_data(path: Path) -> bool:
    """Whether the file holds anything. SQLite takes a file of one byte for an empty one."""
    return path.exists() and (path.is_dir() or path.stat().st_size > 1)


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
