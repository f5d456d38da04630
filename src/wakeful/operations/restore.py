"""Puts a backup in the place of a home's files and its store.

All is unpacked and checked first. From the first change to the last, the home holds a marker that
keeps wakeful from starting, so a restore that is killed is simply run again.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from filelock import FileLock

from wakeful.clock import Clock
from wakeful.config.documents import change_toml, parse_toml, plain_key, read_text, write_privately
from wakeful.config.settings import Home
from wakeful.core.jobs import JobState
from wakeful.errors import NewerFormat, Refused, StoreError
from wakeful.language import _
from wakeful.memory import memory_path
from wakeful.operations.archive import (
    FILES,
    STORE,
    Manifest,
    damaged,
    from_newer_release,
    left_out,
    pack,
    unpack,
)
from wakeful.operations.drafts import this_host
from wakeful.store import Store
from wakeful.store.new_files import sync
from wakeful.store.peers import Peers
from wakeful.store.restoring import Held, Move, carry_spending, hold_back, relocate, skip_numbers
from wakeful.store.sqlite import SQLite, files_of
from wakeful.store.store import is_postgres
from wakeful.store.tables import replace_rows

_LIVE: list[JobState] = ["active", "paused"]
_ALL: list[JobState] = [*_LIVE, "done", "cancelled", "archived"]
_STATE = ("config.toml", "config.last-good.toml", "memory", "missions", "secrets")
"""These go even if the backup has none. Whatever else only the home has stays."""


class Restoration(msgspec.Struct, kw_only=True):
    """What a restore will do, or has done."""

    taken: datetime
    home: str
    replaced_store: str
    jobs: int
    """How many jobs the backup brings that are active or paused."""
    replaced_jobs: int | None
    """How many the store had. None if it cannot be read."""
    replaced_files: list[str]
    kept: str | None
    """The backup of what is replaced. None if the home had nothing."""
    kept_store: str | None
    """The folder to which a store that cannot be read is moved."""
    held: Held
    missing_workdirs: list[str]


def restore(
    path: str | os.PathLike[str],
    *,
    home: str | os.PathLike[str] | None = None,
    store: str | os.PathLike[str] | None = None,
    catch_up: bool = False,
    confirm: Callable[[Restoration], bool] = lambda plan: True,
    clock: Clock | None = None,
) -> Restoration:
    """Restores a backup, into the store that the home uses now. No node may be running.

    What has come due since the backup is held back, unless `catch_up` is set. `confirm` is shown
    what will happen before anything changes.
    """
    place, source = Home(home), Path(path).expanduser().absolute()
    location = place.store_in_use() if store is None else os.fspath(store)
    try:
        with _staging(place) as folder, ExitStack() as opened:
            work = _Restore(place, location, source, folder, opened)
            plan = work.prepare((clock or Clock()).now(), catch_up)
            if not confirm(plan):
                raise Refused(_("Nothing was changed."))
            work.apply(plan, (clock or Clock()).now())
            return plan
    except OSError as error:
        cause = error.strerror or str(error)
        if error.filename and str(error.filename) != str(source):
            cause += f" ({error.filename})"
        sentence = _("Cannot restore {file}: {cause}.")
        raise Refused(sentence.format(file=source, cause=cause)) from None


class _Restore:
    def __init__(
        self, home: Home, location: str, source: Path, folder: Path, opened: ExitStack
    ) -> None:
        self._home, self._root = home, home.path.resolve()
        self._location, self._source, self._folder, self._opened = location, source, folder, opened
        self._store_files = (
            () if is_postgres(location) else files_of(Path(location).expanduser().resolve())
        )
        self._spared = left_out(home, self._store_files) | {source.resolve()}
        self._manifest = self._unpack()
        self._backup = self._open_backup()
        self._current = self._open_current()
        self._refuse_if_running()

    def prepare(self, now: datetime, catch_up: bool) -> Restoration:
        """Fits the unpacked backup to this home and this time. The home is not changed."""
        manifest, backup, current = self._manifest, self._backup, self._current
        taken = manifest.taken if manifest else _changed(self._source)
        with backup.write():
            if current:  # From a day earlier, because the ledger's days are local.
                carry_spending(backup, current, min(taken, now).date() - timedelta(days=1))
            skip_numbers(backup, current, now - taken)
            move = Move(manifest.homes if manifest else (), str(self._root))
            shared = is_postgres(self._location)
            relocate(backup, move, manifest.host if manifest else None, this_host(), shared=shared)
            held = Held() if catch_up else hold_back(backup, now)
        names = self._fit_files(move) if manifest else []
        replaced = [name for name in names if os.path.lexists(self._root / name)]
        stamp = f"{now.astimezone(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        kept: Path | None = self._home.backups / f"before-restore-{stamp}.zip"
        if self._home.restoring.exists():  # The first try has kept what was there.
            name = read_text(self._home.restoring)
            kept = self._home.backups / name if name else None
        elif not replaced and not (current and current.jobs.count(_ALL, search=None, at_most=1)):
            kept = None
        workdirs = {job.spec.workdir for job in backup.jobs.each(_LIVE) if job.spec.path}
        return Restoration(
            taken=taken,
            home=str(self._home.path),
            replaced_store=current.db.name if current else self._location,
            jobs=_live_jobs(backup),
            replaced_jobs=_live_jobs(current) if current else None,
            replaced_files=replaced,
            kept=str(kept) if kept else None,
            kept_store=None if current else str(self._home.backups / f"damaged-store-{stamp}"),
            held=held,
            missing_workdirs=sorted(each for each in workdirs if not self._will_exist(Path(each))),
        )

    def apply(self, plan: Restoration, now: datetime) -> None:
        marker = self._home.restoring
        with ExitStack() as unchanged:
            if not marker.exists():
                write_privately(marker, Path(plan.kept or "").name)
                unchanged.callback(marker.unlink)
                sync(self._root)
            self._refuse_if_running()
            if plan.kept and not Path(plan.kept).exists():
                db = self._current.db if self._current else None
                pack(self._home, db, self._spared, Path(plan.kept), now)
            if plan.kept_store:
                self._set_store_aside(Path(plan.kept_store))
            target = self._current = self._current or self._open(self._location)
            with target.write():
                self._refuse_if_running()
                replace_rows(self._backup.db, target.db)
                unchanged.pop_all()
        for name in self._names() if self._manifest else ():
            self._replace(self._folder / FILES / name, self._root / name)
        sync(self._root)
        marker.unlink()
        sync(self._root)

    def _unpack(self) -> Manifest | None:
        """A backup of the store alone has no manifest."""
        with self._source.open("rb") as file:
            if file.read(16) != b"SQLite format 3\0":
                return unpack(self._source, self._folder)
        shutil.copyfile(self._source, self._folder / STORE)
        return None

    def _open(self, location: str) -> Store:
        store = Store(location)
        self._opened.enter_context(closing(store.db))
        return store

    def _open_backup(self) -> Store:
        file = (self._folder / STORE).resolve()
        try:
            with closing(SQLite(file)) as db:
                if not db.tables():  # It would be taken for a new store.
                    raise StoreError(_("part of it is missing"))
            backup = self._open(str(file))
            backup.db.check()
        except NewerFormat:
            raise from_newer_release(self._source) from None
        except StoreError as error:
            cause = str(error).replace(str(file), STORE).partition(". ")[0].partition("。")[0]
            raise damaged(self._source, cause.rstrip(".。")) from None
        return backup

    def _open_current(self) -> Store | None:
        """None for a SQLite store that cannot be read, which is what a backup is for."""
        with ExitStack() as doubted:
            try:
                store = Store(self._location, backups=self._home.backups)
                doubted.enter_context(closing(store.db))
                store.db.check()
            except StoreError:
                if not self._store_files:
                    raise
                return None
            self._opened.push(doubted.pop_all())
            return store

    def _refuse_if_running(self) -> None:
        if self._current:
            running = bool(self._current.nodes.alive())
        else:
            folder = self._store_files[3]
            running = any(Peers(folder).is_held(lock.stem) for lock in folder.glob("*.lock"))
        if running:
            raise Refused(
                _(
                    "wakeful is running on this database. Stop it first, with any open chat. If "
                    "it is the service, run `wakeful service uninstall`."
                )
            )

    def _fit_files(self, move: Move) -> list[str]:
        """Keeps the config on this home's store, and moves what depends on the home's path."""
        unpacked = Home(self._folder / FILES)
        ours = _store_key(self._home.text())
        for file in (unpacked.config, unpacked.last_good):
            text = fitted = read_text(file) if file.exists() else ""
            with suppress(Refused):  # A config that was broken comes back as it was.
                if _store_key(fitted := move(text)) != ours:
                    fitted = change_toml(fitted, {("store",): ours}, file)
            if fitted != text:
                write_privately(file, fitted)
        new = memory_path(unpacked, self._root / "workspace").parent
        for home in move.old:
            old = memory_path(unpacked, Path(home, "workspace")).parent
            if old.exists() and not new.exists():
                old.rename(new)
        return self._names()

    def _names(self) -> list[str]:
        names = {*_STATE, *(entry.name for entry in (self._folder / FILES).iterdir())}
        return sorted(name for name in names if self._root / name not in self._spared)

    def _will_exist(self, folder: Path) -> bool:
        inside = folder.is_relative_to(self._root)
        unpacked = self._folder / FILES / folder.relative_to(self._root) if inside else folder
        return unpacked.exists() or folder.exists()

    def _set_store_aside(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        for file in self._store_files[:-1]:
            if file.exists():
                shutil.move(file, folder / file.name)

    def _replace(self, new: Path, old: Path) -> None:
        if old in self._spared:
            return
        if any(old in each.parents for each in self._spared):  # As when it holds the store.
            for name in {each.name for folder in (old, new) for each in folder.glob("*")}:
                self._replace(new / name, old / name)
            return
        if old.is_dir() and not old.is_symlink():
            # Removing could fail halfway, on a folder that is read-only.
            old.rename(self._folder / os.urandom(8).hex())
        elif not new.is_file():  # A file is replaced in one step: the config names the store.
            old.unlink(missing_ok=True)
        if os.path.lexists(new):
            new.replace(old)


@contextmanager
def _staging(home: Home) -> Iterator[Path]:
    """An empty folder on the home's own disk, for one restore at a time."""
    (backups := home.create().resolve() / home.backups.name).mkdir(mode=0o700, exist_ok=True)
    try:
        lock = FileLock(backups / ".lock", mode=0o600).acquire(blocking=False)
    except TimeoutError:
        raise Refused(_("Another restore of this home is under way.")) from None
    with lock:
        for left in backups.glob(".restore-*"):  # By a restore that was killed.
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=backups, prefix=".restore-") as folder:
            yield Path(folder)


def _store_key(config: str) -> object:
    with suppress(Refused):
        table = parse_toml(config, Path("config.toml"))
        return {plain_key(key): value for key, value in table.items()}.get("store")
    return None


def _live_jobs(store: Store) -> int:
    return store.jobs.count(_LIVE, search=None, at_most=1 << 30)


def _changed(file: Path) -> datetime:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC)
