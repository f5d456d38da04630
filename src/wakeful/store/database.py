"""What the store needs from a database. Each driver fills in the little that differs."""

import threading
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

from wakeful.errors import NewerFormat, StoreError
from wakeful.language import _

Row = tuple[Any, ...]
T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
NEWEST = "SELECT max(version) FROM migrations"
_JOINED = nullcontext()
_ALL: Callable[[Any], list[Row]] = methodcaller("fetchall")


class _Thread(threading.local):
    transaction: Any = None


class Transaction:
    """Commits its block, or rolls it back.

    A class, because a generator's way in and out would be a tenth of an add.
    """

    connection: Any = None
    changed = False
    _failure: StoreError | None = None

    def __init__(self, db: "Database", concurrent: bool) -> None:
        self._db, self._concurrent = db, concurrent

    def __enter__(self) -> None:
        db = self._db
        try:
            self.connection = db._borrow()
            db._begin(self.connection, self._concurrent)
        except BaseException as error:
            self._give_up(error)
            raise
        db._thread.transaction = self

    def __exit__(self, kind: object, fault: BaseException | None, trace: object) -> None:
        db = self._db
        db._thread.transaction = None
        try:
            if self._failure:
                db._abandon(self.connection)
                if fault is None:
                    raise self._failure
                return
            if fault is None:
                db._commit(self.connection, self.changed)
            else:
                db._roll_back(self.connection)
        except BaseException as error:
            self._give_up(error)
            raise
        db._idle.append(self.connection)
        if self.changed and fault is None:
            db.writes += 1
            db._tell_subscribers()

    def fail(self, error: Exception) -> StoreError:
        """Lets nothing more run, even if the caller swallows the error.

        SQLite may have rolled back by itself, and would then commit each later statement.
        """
        self.connection.close()
        self._failure = self._failure or self._db._explain(error)
        return self._failure

    def _give_up(self, error: BaseException) -> None:
        """Closes the connection, whose state is unknown, and explains a database's own error."""
        if self.connection:
            self._db._abandon(self.connection)
        if isinstance(error, self._db.errors):
            raise self._db._explain(error) from error


class Database(ABC):
    """Statements use `?`. Inside `write()` they join that thread's transaction."""

    name: str
    """Where the store is, fit to show."""
    files: tuple[Path, ...] = ()
    """What the sandbox must hide."""
    shared = False
    """Whether nodes on other machines can reach it."""
    for_update = ""
    skip_locked = ""
    errors: type[Exception]

    def __init__(self) -> None:
        self.writes = 0
        """How many transactions have changed something through this object."""
        self.format = 0
        """The store's format, once `migrate` has brought it up to date."""
        self._idle: list[Any] = []
        self._thread = _Thread()
        self._subscribers: tuple[Callable[[], None], ...] = ()
        self._subscribing = threading.Lock()
        self._stop_listening: Callable[[], None] | None = None

    @property
    def transaction(self) -> Transaction | None:
        """This thread's open transaction."""
        current: Transaction | None = self._thread.transaction
        return current

    def rows(self, sql: str, *values: object) -> list[Row]:
        return self._read(_ALL, sql, values)

    def integers(self, sql: str, *values: object) -> Sequence[int]:
        """One column of whole numbers, in eight bytes each."""
        return self._read(lambda rows: array("q", (number for (number,) in rows)), sql, values)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, if there is one."""
        found = self._read(_ALL, sql, values)
        return found[0][0] if found else None

    def execute(self, sql: str, *values: object) -> int:
        """Runs a statement inside `write()`, and returns how many rows it changed."""
        current = self._thread.transaction
        try:
            count: int = self._execute(current.connection, sql, values).rowcount
        except self.errors as error:
            raise current.fail(error) from error
        current.changed |= count > 0
        return count

    def insert(self, sql: str, *values: object, returning: str = "id") -> int | None:
        """Runs an `INSERT` inside `write()`, and returns the new key. None means a conflict."""
        current = self._thread.transaction
        try:
            key = self._insert(current.connection, sql, values, returning)
        except self.errors as error:
            raise current.fail(error) from error
        current.changed |= key is not None
        return key

    def changing(self, sql: str, *values: object) -> list[Row]:
        """Runs a statement inside `write()` that returns a row for each that it changes."""
        found = self.rows(sql, *values)
        self._thread.transaction.changed |= bool(found)
        return found

    def many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            current = self._thread.transaction
            try:
                self._execute_many(current.connection, sql, rows)
            except self.errors as error:
                raise current.fail(error) from error
            current.changed = True

    def write(self, *, concurrent: bool = False) -> AbstractContextManager[None]:
        """One durable transaction. One inside another is part of the outer one.

        It runs alone, unless it is `concurrent`: then a database that can may run it beside
        others of its kind, and it must lock the rows that it reads.
        """
        return _JOINED if self._thread.transaction else Transaction(self, concurrent)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Like `write`, but inside another transaction an error still undoes this part."""
        if not self._thread.transaction:
            with self.write():
                yield
            return
        self.execute("SAVEPOINT batch")
        try:
            yield
        except BaseException:
            self.execute("ROLLBACK TO batch")
            raise
        finally:
            self.execute("RELEASE batch")

    @contextmanager
    def watch(self, on_change: Callable[[], None]) -> Iterator[None]:
        """Calls back, on any thread, after each write by any process."""
        with self._subscribing:
            self._stop_listening = self._stop_listening or self._listen(self._tell_subscribers)
            self._subscribers += (on_change,)
        try:
            yield
        finally:
            with self._subscribing:
                self._subscribers = tuple(s for s in self._subscribers if s is not on_change)
                if not self._subscribers and self._stop_listening is not None:
                    self._stop_listening()
                    self._stop_listening = None

    def migrate(self, backups: Path | None = None, *, to: int | None = None) -> None:
        """Brings the store to this release's format, in one transaction.

        A copy in the old format is kept in `backups`, unless the store has a place of its own.
        """
        scripts = sorted(MIGRATIONS.glob("*.sql"))[:to]
        if self._checked_version(len(scripts)) < len(scripts):
            with self.write():
                # Another process may have got there while this one waited for the lock.
                if (version := self._checked_version(len(scripts))) < len(scripts):
                    self._upgrade(version, scripts[version:], backups)
        self.format = len(scripts)

    def check_format(self) -> None:
        """Raises if a later release has upgraded the store. Every transaction checks that too."""
        self._refuse_newer(self.value(NEWEST), self.format)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _upgrade(self, version: int, scripts: Sequence[Path], backups: Path | None) -> None:
        from wakeful.store.upgrades import UPGRADES, refuse_under_nodes

        if version:
            refuse_under_nodes(self)
            self._keep_format(version, backups)
        self._prepare_schema()
        self.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)")
        for number, script in enumerate(scripts, version + 1):
            for statement in _statements(script.read_text("utf-8")):
                self.execute(self._in_dialect(statement))
            if upgrade := UPGRADES.get(number):
                upgrade(self)
            self.execute("INSERT INTO migrations VALUES (?)", number)

    def _checked_version(self, newest: int) -> int:
        tables = self.tables()
        if tables and not {"migrations", "jobs", "runs"} <= set(tables):
            raise StoreError(
                _("{name} holds another program's data, and was left as it is.").format(
                    name=self.name
                )
            )
        version: int = self.value(NEWEST) or 0 if tables else 0
        self._refuse_newer(version, newest)
        return version

    def _refuse_newer(self, version: int | None, newest: int) -> None:
        if version and version > newest:
            raise NewerFormat(
                _(
                    "{name} was written by a newer release of wakeful (format {version}; "
                    "this one reads up to {newest}), and was left as it is. Upgrade "
                    "wakeful."
                ).format(name=self.name, version=version, newest=newest)
            )

    def _read(self, gather: Callable[[Iterable[Row]], T], sql: str, values: Row) -> T:
        current, connection = self._thread.transaction, None
        try:
            connection = current.connection if current else self._borrow()
            found = self._fetch(gather, connection, sql, values)
        except self.errors as error:
            if current:
                raise current.fail(error) from error
            if connection:
                connection.close()
            raise self._explain(error) from error
        if not current:
            self._idle.append(connection)
        return found

    def _fetch(
        self, gather: Callable[[Iterable[Row]], T], connection: Any, sql: str, values: Row
    ) -> T:
        return gather(self._execute(connection, sql, values))

    def _borrow(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _tell_subscribers(self) -> None:
        for subscriber in self._subscribers:
            subscriber()

    @abstractmethod
    def hold(self, node: str) -> None:
        """Makes a node count as alive, until it is released or its process dies."""

    @abstractmethod
    def release(self, node: str) -> None: ...

    @abstractmethod
    def is_held(self, node: str) -> bool: ...

    def has_lapsed(self, node: str) -> bool:
        """Whether this process's node must assume that others have taken over its work."""
        return False

    @abstractmethod
    def check(self) -> None:
        """Reads everything, and raises `StoreError` if any of it is damaged."""

    @abstractmethod
    def _keep_format(self, version: int, backups: Path | None) -> None:
        """Backs the store up, inside the transaction that is about to upgrade it."""

    def _prepare_schema(self) -> None:  # noqa: B027
        """Makes what the driver itself needs, before the migrations run."""

    @abstractmethod
    def _in_dialect(self, statement: str) -> str:
        """A migration's statement, as this database spells it."""

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _execute(self, connection: Any, sql: str, values: Row) -> Any: ...

    @abstractmethod
    def _execute_many(self, connection: Any, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _insert(self, connection: Any, sql: str, values: Row, returning: str) -> int | None: ...

    @abstractmethod
    def _begin(self, connection: Any, concurrent: bool) -> None: ...

    @abstractmethod
    def _commit(self, connection: Any, changed: bool) -> None:
        """If it changed anything, also wakes the other processes that watch the store."""

    @abstractmethod
    def _roll_back(self, connection: Any) -> None: ...

    def _abandon(self, connection: Any) -> None:
        """Ends a transaction that may have stopped at any step."""
        connection.close()

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def back_up(self, target: Path, *, replace: bool = False) -> None:
        """Copies what has been committed to a SQLite file, which appears whole or not at all."""

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    @abstractmethod
    def numbering(self) -> dict[str, int]:
        """The last key that each self-numbering table has given out."""

    @abstractmethod
    def continue_numbering(self, table: str, column: str, last: int) -> None: ...

    @abstractmethod
    def _explain(self, error: Exception) -> StoreError: ...

    @abstractmethod
    def _listen(self, on_change: Callable[[], None]) -> Callable[[], None]:
        """Starts to hear other processes' announcements, and returns the way to stop."""


def marks(values: Collection[object]) -> str:
    """The placeholders for an `IN` list."""
    return ",".join("?" * len(values))


def _statements(script: str) -> list[str]:
    bare = "\n".join(line.partition("--")[0] for line in script.splitlines())
    return [statement for statement in bare.split(";") if statement.strip()]
