"""Opening a gateway's store in SQLite or PostgreSQL."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sql

from ibi_tools._base.paths import AnyPath, state_dir
from ibi_tools._base.text import printable
from ibi_tools._gateway import tables
from ibi_tools.errors import InputError

_BUSY_SECONDS = 5
_SILENT_MS = 10_000  # after which either end of a connection gives the other up
_TRIES = 5
# A deadlock; or another gateway has just made the same row, table or type.
_CONFLICTS = "40P01", "40001", "23505", "42P07", "42710"
_CLOCK = sql.select(sql.cast(sql.extract("epoch", sql.func.clock_timestamp()), sql.Double))

_T = TypeVar("_T")


class Database:
    """For one thread. Every failure is an InputError, after which it can be tried again."""

    def __init__(self, store: AnyPath | None, *, create: bool = True) -> None:
        url = url_in(store)
        path = state_dir() / "sessions.sqlite" if store is None else Path(store)
        self._is_file, self._create = url is None, create
        self.shown = printable(str(url.set(query={}) if url else path))  # `str` hides a password
        with self._explained():
            if not (create or url or path.exists()):
                raise self._absent()
            self._engine = _postgresql(url) if url else _sqlite(path)
        try:
            self.run(self._check)
            if self._is_file:  # now that it is known as ours
                with self._explained(), contextlib.closing(self._engine.raw_connection()) as bare:
                    bare.cursor().execute("PRAGMA journal_mode = WAL")
        except BaseException:
            self.close()
            raise

    def run(self, work: Callable[[sql.Connection], _T]) -> _T:
        """In one transaction, which starts again if it collides with another gateway's."""
        tries = 1
        with self._explained():
            while True:
                try:
                    with self._engine.begin() as connection:
                        return work(connection)
                except sql.exc.DBAPIError as error:
                    if tries == _TRIES or getattr(error.orig, "sqlstate", "") not in _CONFLICTS:
                        raise
                    tries += 1

    def now(self, connection: sql.Connection) -> float:
        """By the clock of the store's machine: records are numbered by it, so all must share it."""
        return time.time() if self._is_file else float(connection.execute(_CLOCK).scalar_one())

    def close(self) -> None:
        self._engine.dispose()

    def _check(self, connection: sql.Connection) -> None:
        about = tables.about
        if not (found := sql.inspect(connection).get_table_names()):
            if not self._create:
                raise self._absent()
            about.create(connection)  # of two that start at once, one fails here and looks again
            tables.schema.create_all(connection)
            connection.execute(about.insert(), {"version": tables.VERSION})
        elif about.name not in found:
            raise InputError(f"{self.shown} is not a gateway's store.", "Choose another --store.")
        elif (version := connection.scalar(sql.select(about.c.version))) != tables.VERSION:
            raise InputError(
                f"{self.shown} is a store of version {version!r:.20}, and this ibi reads "
                f"{tables.VERSION}.",
                "Upgrade ibi.",
            )

    def _absent(self) -> InputError:
        return InputError(f"No gateway has a store at {self.shown}.", "Give the gateway's --store.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, sql.exc.DBAPIError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            said = printable(str(cause).partition("\n")[0])  # further lines may quote a row
            raise InputError(
                f"Cannot keep sessions in {self.shown}: {said}.",
                "Check the file and that there is room, or choose another --store. Without the "
                "old one, each node shakes hands again."
                if self._is_file
                else "Check that the server runs, and the password in PGPASSWORD or .pgpass.",
            ) from None


def url_in(store: AnyPath | None) -> sql.URL | None:
    """None for a file."""
    if not isinstance(store, str) or "://" not in store:
        return None
    with contextlib.suppress(sql.exc.ArgumentError, ValueError):
        if (url := sql.make_url(store)).drivername in ("postgresql", "postgres"):
            # A password ends at its first @, and errors would show the rest as the host.
            if url.password is not None and store.split(":", 2)[2].count("@") > 1:
                raise InputError("In a store's URL, write a password's @ as %40.")
            return url
    raise InputError("A store is a file, or postgresql://USER@HOST:PORT/DATABASE.")


def _postgresql(url: sql.URL) -> sql.Engine:
    patience = {
        "connect_timeout": str(_BUSY_SECONDS),
        "tcp_user_timeout": str(_SILENT_MS),
        "keepalives_idle": str(_BUSY_SECONDS),
        "keepalives_interval": "1",
    }
    url = url.set(drivername="postgresql+psycopg", query={**patience, **url.query})
    try:
        engine = sql.create_engine(url, hide_parameters=True, isolation_level="READ COMMITTED")
    except ImportError:
        raise InputError(
            "A store in PostgreSQL needs psycopg.", "Run: pip install 'micropython-ibi[postgres]'"
        ) from None

    @sql.event.listens_for(engine, "connect")
    def prepare(connection: sql.engine.interfaces.DBAPIConnection, _: object) -> None:
        cursor = connection.cursor()
        cursor.execute(f"SET lock_timeout = {int(_BUSY_SECONDS * 1000)}")
        # Or a gateway that froze would keep its nodes' rows from all the others.
        cursor.execute(f"SET idle_in_transaction_session_timeout = {_SILENT_MS}")
        connection.commit()

    return engine


def _sqlite(path: Path) -> sql.Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Only a new file: closing one would drop the locks that this process has on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(path.absolute())),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None, "cached_statements": 32},
        hide_parameters=True,
    )

    @sql.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        # A power cut may set the clock back, so it must not also undo a commit.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")

    @sql.event.listens_for(engine, "begin")
    def lock(connection: sql.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # SQLite's stand-in for FOR UPDATE

    return engine
