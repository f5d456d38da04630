"""A throwaway PostgreSQL server on loopback, from the system's own programs."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

_DISCONNECT = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                 WHERE application_name = 'wakeful'"""
# Truncating makes new files, which is slow, so it waits until deleted rows have piled up.
_EMPTYING = """
    CREATE FUNCTION wakeful.empty() RETURNS void LANGUAGE plpgsql AS $$
    DECLARE part regclass; bytes bigint;
    BEGIN
        FOR part IN SELECT oid FROM pg_class WHERE relnamespace = 'wakeful'::regnamespace
                    AND relkind = 'r' AND relname <> 'migrations' LOOP
            EXECUTE format('LOCK %s', part);
            bytes := pg_relation_size(part);
            IF bytes > 65536 THEN EXECUTE format('TRUNCATE %s', part);
            ELSIF bytes > 0 THEN EXECUTE format('DELETE FROM %s', part);
            END IF;
        END LOOP;
        PERFORM setval(oid, 1, false) FROM pg_class
        WHERE relnamespace = 'wakeful'::regnamespace AND relkind = 'S';
    END $$"""
_THROWAWAY = """
    fsync = off
    full_page_writes = off
    wal_level = minimal
    max_wal_senders = 0
    autovacuum = off
    shared_buffers = 16MB
"""


def find_programs():
    """The folder with `initdb`, which Debian keeps off the PATH. None without one."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = installed[-1] if installed else shutil.which("initdb")
    return found and Path(found).resolve().parent


class PostgresServer:
    """With `durable=False` it skips fsync, which only matters if the machine itself dies."""

    def __init__(self, *, durable=False, folder=None):
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="wakeful-postgres-", dir=folder))
        # The server refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://wakeful@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "--username=wakeful", "--auth=trust", "--no-sync", "-E", "UTF8")
        with (self.folder / "data" / "postgresql.conf").open("a") as config:
            config.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nmax_connections = 300\n"
                f"unix_socket_directories = ''\n{'' if durable else _THROWAWAY}"
            )
        self._emptier = None
        """A connection, for as long as the schema is known to be as the migrations left it."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start recovers from the log."""
        self._distrust_schema()
        self._run("pg_ctl", "stop", "--mode", mode)

    def execute(self, sql):
        self._distrust_schema()
        with self._connect() as connection:
            connection.execute(sql)

    def clear(self):
        """Leaves the database as if wakeful had never seen it."""
        self.execute(f"{_DISCONNECT}; DROP SCHEMA IF EXISTS wakeful CASCADE")

    def empty(self):
        """Leaves a store with nothing in it, for a tenth of what making one costs."""
        from wakeful.store.store import Store

        if self._emptier:
            self._emptier.execute(f"{_DISCONNECT}; SELECT wakeful.empty()")
            return
        self.clear()
        Store(self.url).db.close()
        self._emptier = self._connect()
        self._emptier.execute(_EMPTYING)

    def _distrust_schema(self):
        if self._emptier:
            self._emptier.close()
        self._emptier = None

    def _connect(self):
        import psycopg

        return psycopg.connect(self.url, autocommit=True)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)
