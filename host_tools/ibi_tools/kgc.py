"""The key centre: a folder with a master seed, a registry and the public trust file."""

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ibi_tools import _master, _registry
from ibi_tools._files import write_atomically
from ibi_tools._master import Passphrase
from ibi_tools._text import from_seconds, normal, printable, to_seconds
from ibi_tools.errors import InputError
from ibi_tools.keys import Key
from ibi_tools.trust import Trust, _Signer
from lib_ibi import DEFAULT_SCHEME, SCHEMES, Rejected, Scheme, pack_identity, parse_identity

__all__ = ["Issued", "KeyCentre"]

_MASTER, _REGISTRY, _TRUST = "master.json", "registry.sqlite", "trust.json"


@dataclass(frozen=True)
class Issued:
    """A row of the registry."""

    name: str
    serial: int
    expires: datetime | None
    revoked: bool


class KeyCentre:
    """`passphrase` is text, or a function that is called if and when the seed is needed."""

    def __init__(self, folder: str | os.PathLike[str], passphrase: Passphrase = None) -> None:
        self.folder = Path(folder)
        self.trust_path = self.folder / _TRUST
        self._passphrase = passphrase
        if not os.path.exists(self.folder / _MASTER):
            raise InputError(
                f"{self.folder} is not a key centre: it has no {_MASTER}. "
                "Check the path, or create one with `ibi kgc init`."
            )

    @classmethod
    def create(
        cls, folder: str | os.PathLike[str], scheme: str = DEFAULT_SCHEME, *, passphrase: Passphrase
    ) -> "KeyCentre":
        """Make a new key centre, never over an old one. With None, the seed is not sealed."""
        folder = Path(folder)
        if scheme not in SCHEMES:
            raise InputError(
                f'There is no scheme "{printable(scheme)}". Choose one of {", ".join(SCHEMES)}.'
            )
        for name in (_MASTER, _REGISTRY, _TRUST):
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder} already holds a key centre's {name}, which is never overwritten. "
                    "Choose another folder."
                )
        seed = os.urandom(32)
        signer = _Signer(SCHEMES[scheme], seed)
        files = {
            _MASTER: _master.seal(SCHEMES[scheme], seed, passphrase),
            _REGISTRY: _registry.empty(signer.fingerprint),
            _TRUST: signer.sign(1, None, {}),
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create {folder}: {error.strerror}. Choose another.") from None
        with contextlib.ExitStack() as undo:
            for name, data in files.items():
                write_atomically(folder / name, data, private=name != _TRUST, overwrite=False)
                undo.callback((folder / name).unlink)
            undo.pop_all()
        centre = cls(folder, passphrase)
        centre._secrets = SCHEMES[scheme], seed, signer
        return centre

    def issue(self, name: str, expires: datetime | None = None, serial: int | None = None) -> Key:
        """The key for a name.

        A name whose latest key stands gets that key again, unless `expires` differs; otherwise it
        gets the next serial. `serial` asks for one earlier key, and refuses a revoked one.
        """
        name, not_after = _checked_name(name), to_seconds(expires)
        with self._changing() as database:
            rows = self._rows(database, name, serial)
            last, identity, revoked = rows[-1] if rows else (0, b"", False)
            stands = bool(rows) and not revoked
            if not (stands and not_after in (0, parse_identity(identity)[2])):
                if serial is not None:
                    why = "is revoked" if revoked else "has another expiry"
                    raise InputError(
                        f'Serial {serial} of "{printable(name)}" {why}. '
                        "Leave the serial out to get a new key."
                    )
                identity = pack_identity(name, last + 1, not_after)
                database.execute(
                    "INSERT INTO keys VALUES (?, ?, ?, ?, NULL)",
                    (name, last + 1, identity, int(time.time())),
                )
        scheme, seed, signer = self._secrets
        return Key(scheme, signer.mpk, identity, scheme.extract(seed, identity))

    def revoke(self, name: str, serial: int | None = None) -> list[int]:
        """Revoke one serial or all so far, publish the trust file, and return those serials."""
        name = _checked_name(name)
        with self._changing() as database:
            serials = [row[0] for row in self._rows(database, name, serial)]
            if not serials:
                raise _never_issued(name, serial)
            changed = database.executemany(
                "UPDATE keys SET revoked_at = ? "
                "WHERE name = ? AND serial = ? AND revoked_at IS NULL",
                [(int(time.time()), name, each) for each in serials],
            ).rowcount
            if changed:
                database.execute("UPDATE centre SET sequence = sequence + 1")
        return serials

    def set_trust_expiry(self, expires: datetime | None) -> None:
        """Publish a trust file that verifiers refuse after this moment; None for never."""
        not_after = to_seconds(expires)
        with self._changing() as database:
            database.execute(
                "UPDATE centre SET sequence = sequence + 1, trust_not_after = ?", (not_after,)
            )

    def issued(self, name: str | None = None) -> list[Issued]:
        """Every key so far, or those of one name, in order. Needs no passphrase."""
        only, values = ("", ()) if name is None else ("WHERE name = ?", (_checked_name(name),))
        query = f"SELECT name, serial, identity, revoked_at FROM keys {only} ORDER BY name, serial"
        with _registry.transaction(self.folder / _REGISTRY, write=False) as database:
            return [
                Issued(name, serial, from_seconds(parse_identity(identity)[2]), at is not None)
                for name, serial, identity, at in database.execute(query, values)
            ]

    @functools.cached_property
    def _secrets(self) -> tuple[Scheme, bytes, _Signer]:
        scheme, seed = _master.unseal(self.folder / _MASTER, self._passphrase)
        return scheme, seed, _Signer(scheme, seed)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A write to the registry, once it is known to be this seed's and not a stale copy."""
        signer = self._secrets[2]  # any prompt comes before the lock
        with _registry.transaction(self.folder / _REGISTRY) as database:
            fingerprint, sequence = database.execute(
                "SELECT fingerprint, sequence FROM centre"
            ).fetchone()
            if fingerprint != signer.fingerprint:
                raise InputError(
                    f"{_MASTER} and {_REGISTRY} in {self.folder} are not of the same key centre. "
                    "Restore both from one backup."
                )
            published = self._published_sequence()
            if sequence < published:
                raise InputError(
                    f"{self.folder / _REGISTRY} is older than {_TRUST}, so it would undo "
                    "revocations. Put the latest registry back."
                )
            yield database
            (sequence,) = database.execute("SELECT sequence FROM centre").fetchone()
        if sequence > published:  # by this change, or by one that was cut short
            self._publish()

    def _published_sequence(self) -> int:
        try:
            trust = Trust.load(self.trust_path)
        except InputError:  # it is derived from the registry, and publishing mends it
            return 0
        return trust.sequence if trust.fingerprint == self._secrets[2].fingerprint else 0

    def _publish(self) -> None:
        # After the change is committed, so that no sequence number is ever signed twice; and
        # under the lock, so that an older file cannot land on a newer one.
        with _registry.transaction(self.folder / _REGISTRY) as database:
            sequence, not_after = database.execute(
                "SELECT sequence, trust_not_after FROM centre"
            ).fetchone()
            revoked: dict[str, list[int]] = {}
            for name, serial in database.execute(
                "SELECT name, serial FROM keys WHERE revoked_at IS NOT NULL ORDER BY name, serial"
            ):
                revoked.setdefault(name, []).append(serial)
            data = self._secrets[2].sign(sequence, from_seconds(not_after), revoked)
            write_atomically(self.trust_path, data, private=False, overwrite=True)

    @staticmethod
    def _rows(
        database: sqlite3.Connection, name: str, serial: int | None
    ) -> list[tuple[int, bytes, bool]]:
        """(serial, identity, revoked) of a name's keys, or of the one asked for."""
        query = "SELECT serial, identity, revoked_at FROM keys WHERE name = ? ORDER BY serial"
        rows = [
            (number, identity, at is not None)
            for number, identity, at in database.execute(query, (name,))
            if serial in (None, number)
        ]
        if serial is not None and not rows:
            raise _never_issued(name, serial)
        return rows


def _checked_name(name: str) -> str:
    name = normal(name)
    try:
        pack_identity(name)
    except Rejected as error:
        raise InputError(f'Cannot use the name "{printable(name[:140])}": {error}.') from None
    return name


def _never_issued(name: str, serial: int | None) -> InputError:
    which = "No key" if serial is None else f"No serial {serial}"
    return InputError(f'{which} was issued for "{printable(name)}". See `ibi kgc list`.')
