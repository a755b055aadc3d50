"""registry.sqlite: which keys were issued and revoked. It holds no secret."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ibi_tools.errors import InputError

_APPLICATION_ID = int.from_bytes(b"IBIR")
_VERSION = 1
_BUSY_SECONDS = 60
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_VERSION};
CREATE TABLE centre (
    fingerprint TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    trust_not_after INTEGER NOT NULL
);
CREATE TABLE keys (
    name TEXT NOT NULL,
    serial INTEGER NOT NULL,
    identity BLOB NOT NULL,
    issued_at INTEGER NOT NULL,
    revoked_at INTEGER,
    PRIMARY KEY (name, serial)
) WITHOUT ROWID;
"""


def empty(fingerprint: str) -> bytes:
    """The file's contents for a new key centre."""
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript(_SCHEMA)
        database.execute("INSERT INTO centre VALUES (?, 1, 0)", (fingerprint,))
        return database.serialize()


@contextlib.contextmanager
def transaction(path: Path, *, write: bool = True) -> Iterator[sqlite3.Connection]:
    """All of the block or none of it. A writer waits for other writers."""
    try:
        # mode=rw: a lost registry must not come back empty, with its serials rewound.
        address = f"{path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, uri=True)
        with contextlib.closing(connection) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _check(path, database)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot use the registry {path}: {error}. Check that the disk has room and that no "
            "other command holds it; if it is lost or damaged, restore it from a backup."
        ) from None


def _check(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise sqlite3.DatabaseError("it is not a key centre's registry")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > _VERSION:
        raise InputError(
            f"{path} is a registry of version {version}, and this ibi reads up to {_VERSION}. "
            "Upgrade ibi."
        )
    if database.execute("SELECT count(*) FROM centre").fetchone()[0] != 1:
        raise sqlite3.DatabaseError("it does not name its key centre")
