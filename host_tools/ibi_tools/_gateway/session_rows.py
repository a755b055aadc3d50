"""Sessions, as one transaction sees them. Nothing outlasts it in RAM."""

import json
import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from ibi_tools._gateway.channels import Route
from ibi_tools._gateway.owner import Owner
from ibi_tools._gateway.tables import among, sessions, sweep
from lib_ibi._records import WEEK, WORN_OUT, Session

_HEAD = struct.Struct(">64siBH")  # keys, the number last confirmed, and two lengths
_CLAIM = struct.Struct(">I8s")  # a record's number, and the gateway that hands it over
_LONGEST_ANSWER = 255  # that is sealed with the rest
_UNPLACED = 2**63  # above every row's place
_PAGE = 1000
_ENDINGS = 4  # of a name, that outlast its next handshake

_c, _other = sessions.c, sessions.alias().c
_NAMES = sql.union_all(
    sql.select(_other.name).where(_other.id.in_(among("ids"))),
    sql.select(_other.name).where(_other.name.in_(among("names"))),
)
_READ = _c.place, _c.owner, _c.id, _c.name, _c.heard, _c.sealed, _c.ending
_ROWS = sql.select(*_READ, _c.claims, _c.settled, _c.part).order_by(_c.place).with_for_update()
# PostgreSQL makes a join of IN, and can then lose a row that another gateway changed while this
# one waited for it. An array is computed once, before any wait.
_LOCK = {
    "sqlite": _ROWS.where(_c.name.in_(_NAMES)),
    "postgresql": _ROWS.where(_c.name == sql.any_(sql.func.array(_NAMES.scalar_subquery()))),
}
_SAVE = sessions.update().where(_c.place == sql.bindparam("at"))
_REMOVE = sessions.delete().where(_c.place == sql.bindparam("at"))
_ADD = sessions.insert()
_PRUNE = sweep(sessions, _c.born <= sql.bindparam("before"))
_PEERS = (
    sql.select(_c.place, _c.owner, _c.name, _c.identity)
    .where(_c.place > sql.bindparam("after"), _c.sealed.is_not(None))
    .order_by(_c.place)
    .limit(_PAGE)
)


@dataclass(eq=False, slots=True)
class Kept:
    """A session. `place` gives the order in which they were made."""

    owner: Owner
    name: str
    session: Session
    route: Route
    place: int = _UNPLACED
    heard: int | None = None
    claims: dict[int, bytes] = field(default_factory=dict)  # by number
    settled: bytes = b""  # the offer of updates that the node has dealt with

    def packed_claims(self) -> bytes | None:
        return b"".join([_CLAIM.pack(*claim) for claim in self.claims.items()]) or None

    def columns(self) -> dict[str, object]:
        session, route = self.session, json.dumps(self.route).encode()
        number, record = session.answered
        short, part = (b"", record) if len(record) > _LONGEST_ANSWER else (record, None)
        head = _HEAD.pack(bytes(session.keys or b""), number, len(short), len(route))
        return {
            "sealed": self.owner.seal(head + short + route + session.pack(), b"session"),
            "heard": self.heard,
            "claims": self.packed_claims(),
            "settled": self.settled or None,
            "part": part,
        }


class SessionRows:
    """It knows only what `lock` has read. Changes are written together, by `flush`."""

    def __init__(self, connection: sql.Connection, owners: dict[bytes, Owner]) -> None:
        self._run, self._owners = connection.execute, owners
        self._lock = _LOCK[connection.dialect.name]
        self._by_id: dict[bytes, list[Kept]] = {}
        self._by_name: dict[str, list[Kept]] = {}
        self._endings: dict[bytes, list[bytes]] = {}
        self._ended: dict[str, list[int]] = {}  # the places of a name's endings
        self._added: list[Kept] = []
        self._changed: set[Kept] = set()
        self._claimed: set[Kept] = set()
        self._removed: dict[int, bytes | None] = {}

    def lock(self, ids: Collection[bytes], names: Collection[str]) -> None:
        """All the sessions of these names, and of the names that have these ids.

        Once in a transaction, and in one order, so that gateways never wait in a ring.
        """
        if not (ids or names):
            return
        for row in self._run(self._lock, {"ids": list(ids), "names": list(names)}).all():
            place, owner_id, session_id, name, heard, sealed, ending, *rest = row
            if not (owner := self._owners.get(owner_id)):
                continue
            if isinstance(ending, bytes):
                self._endings.setdefault(session_id, []).append(ending)
                self._ended.setdefault(name, []).append(place)
            elif state := owner.unseal(sealed, b"session"):
                kept = _unpack(owner, state, *rest)
                kept.place, kept.heard = place, heard
                if kept.name == name:
                    self._index(kept)

    def with_id(self, session_id: bytes) -> list[Kept]:
        return self._by_id.get(session_id, [])

    def endings(self, session_id: bytes) -> list[bytes]:
        """The last records of the ended sessions with this id."""
        return self._endings.get(session_id, [])

    def find(self, session_name: bytes) -> Kept | None:
        for kept in self._by_id.get(session_name[:3], ()):
            if kept.session.name == session_name:
                return kept
        return None

    def of_peer(self, name: str) -> list[Kept]:
        """The oldest first."""
        return list(self._by_name.get(name, ()))

    def peers(self, after: int) -> list[tuple[int, Owner | None, str, bytes]]:
        """A page of places, each with its owner, name and identity. It locks nothing."""
        rows = self._run(_PEERS, {"after": after}).all()
        return [(at, self._owners.get(owner), name, peer) for at, owner, name, peer in rows]

    def add(self, kept: Kept) -> None:
        kept.place = _UNPLACED + len(self._added)
        self._added.append(kept)
        self._removed.update(dict.fromkeys(self._ended.pop(kept.name, [])[:-_ENDINGS]))
        self._index(kept)

    def save(self, kept: Kept) -> None:
        if kept.place < _UNPLACED:
            self._changed.add(kept)

    def save_claims(self, kept: Kept) -> None:
        if kept.place < _UNPLACED:
            self._claimed.add(kept)

    def remove(self, kept: Kept, ending: bytes | None = None) -> None:
        """With an `ending`, that record stays in the place of its keys."""
        self._by_id[session_id := kept.session.name[:3]].remove(kept)
        self._by_name[kept.name].remove(kept)
        if ending:
            self._endings.setdefault(session_id, []).append(ending)
        if kept.place < _UNPLACED:
            self._removed[kept.place] = ending
        self._changed.discard(kept)
        self._claimed.discard(kept)
        kept.session.wipe()

    def prune(self, date: float) -> int:
        """Every owner's: a key that was replaced leaves rows that nobody else would remove."""
        return self._run(_PRUNE, {"before": int(date) - WORN_OUT * WEEK}).rowcount

    def flush(self) -> None:
        removed, claimed = self._removed.items(), self._claimed - self._changed
        ended = {"sealed": None, "claims": None, "part": None}
        for statement, rows in (
            (_SAVE, [{"at": kept.place, **kept.columns()} for kept in self._changed]),
            (_SAVE, [{"at": kept.place, "claims": kept.packed_claims()} for kept in claimed]),
            (_SAVE, [{"at": at, "ending": ending, **ended} for at, ending in removed if ending]),
            (_REMOVE, [{"at": at} for at, ending in removed if not ending]),
            (_ADD, [_new_row(kept) for kept in self._added if kept.session.keys]),
        ):
            if rows:
                self._run(statement, rows)

    def wipe(self) -> None:
        for namesakes in self._by_name.values():
            for kept in namesakes:
                kept.session.wipe()

    def _index(self, kept: Kept) -> None:
        self._by_id.setdefault(kept.session.name[:3], []).append(kept)
        self._by_name.setdefault(kept.name, []).append(kept)


def _new_row(kept: Kept) -> dict[str, object]:
    session = kept.session
    who = {"owner": kept.owner.id, "name": kept.name, "identity": session.peer}
    return {"id": session.name[:3], "born": session.born, **who, **kept.columns()}


def _unpack(owner: Owner, state: bytes, claims: Any, settled: Any, part: Any) -> Kept:
    """Only `state` is vouched for. The rest counts as empty if it is damaged."""
    keys, number, record_size, route_size = _HEAD.unpack_from(state)
    route_at = _HEAD.size + record_size
    session = Session(bytearray(keys), state[route_at + route_size :])
    session.answered = number, part if isinstance(part, bytes) else state[_HEAD.size : route_at]
    channel, address = json.loads(state[route_at : route_at + route_size].decode())
    kept = Kept(owner, session.peer[12:].decode(), session, Route(channel, tuple(address)))
    if isinstance(claims, bytes) and not len(claims) % _CLAIM.size:
        kept.claims.update(_CLAIM.iter_unpack(claims))
    if isinstance(settled, bytes):
        kept.settled = settled
    return kept
