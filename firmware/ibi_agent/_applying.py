"""Applying updates. One rename puts each in force, and all before it changes nothing that counts.

A notice gathers in a file beside the one in force, once its signed start has passed. New keys keep
the salt, so the boot counter goes on.
"""

import gc
import os
import struct

from ibi_agent import _files, _saving, _store
from ibi_agent._folder import folder
from ibi_agent._in_force import NOTICE_FILE, in_force
from ibi_agent._locking import new_lock
from ibi_agent._notice import Notice
from ibi_agent._rejudging import end_refused_sessions
from ibi_agent._responder import renewed
from lib_ibi import _extras, _notices, _updates
from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._notices import ENTRIES_AT
from lib_ibi._schemes import SCHEMES
from lib_ibi._updates import KINDS, MAIN, NOTICE, SUCCESSION, Refused, refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._updates import Opened

_UNFINISHED = NOTICE_FILE + ".new"
_SPARE_BLOCKS = 4  # so that a notice leaves room for the boot counter and a session
_ROOM_TO_CHECK = 100_000  # bytes of heap: the pairing's code takes half, and stays


class Taker:
    """As `lib_ibi._fetching` needs it."""

    def __init__(self) -> None:
        self._gathered = b""  # of an update whose signature has not come yet
        self._had = 0  # bytes, with those of the renewals before it,
        self._refusal: Refused | None = None  # and why they were passed over
        self._signed = b""  # the last update key and start of a notice whose signature held
        self._lock = new_lock()

    @property
    def room(self) -> int:
        """A part is copied several times, and a heap with little free has no large pieces."""
        return 2048 if gc.mem_free() > 64_000 else 400

    def edition(self) -> tuple[int, int]:
        notice = in_force.notice(folder() + "/")
        return notice.edition if notice else (0, 0)

    def progress(self) -> tuple[bytes, int]:
        if self._had:
            return self._gathered, self._had
        try:
            with open(_files.path(_UNFINISHED), "rb") as file:
                head = file.read(ENTRIES_AT)
                if len(head) == ENTRIES_AT and head.startswith(_notices.START):
                    return head, file.seek(0, 2)
        except OSError:
            pass
        return b"", 0

    def take(self, part: bytes, at: int, more: bool = False) -> str | None:
        """With `more`, another part is known to follow."""
        if not self._lock.acquire(0):  # two would write one file
            raise refused("not_saved", "another thread is applying one")
        try:
            return self._take(part, at, more)
        except Refused:
            raise
        except Exception as error:  # of flash, RAM or stack, and an agent must outlive it
            _abandon()
            raise refused("not_saved", repr(error))  # noqa: B904
        finally:
            self._lock.release()

    def _take(self, part: bytes, at: int, more: bool) -> str | None:
        head, had = self.progress() if at else (b"", 0)
        if at != had:
            raise refused("out_of_order")
        if at and not self._had:
            return self._store_part(head, part, at)
        data, refusal = (head + part, self._refusal) if at else (part, None)
        self._gathered, self._had, self._refusal = b"", 0, None
        while len(data) >= _updates.HEAD:
            kind, size, _ = _updates.parse_head(data)
            if len(data) < (ENTRIES_AT if kind == NOTICE else size):
                break
            if kind == NOTICE:
                if refusal:  # a notice stands alone
                    raise refusal
                self._check_notice(head := data[:ENTRIES_AT])
                _make_room(size)
                return self._store_part(head, data, 0)
            try:
                _renew(data[:size], kind)
                return KINDS[kind]
            except Refused as error:  # a name's file has one for each of its earlier keys
                if error.reason not in ("other_centre", "other_serial", "old"):
                    raise
                if not refusal or refusal.reason == "other_centre":
                    refusal = error
            data = data[size:]
        if refusal and not (data or more):
            raise refusal
        self._gathered, self._had, self._refusal = data, at + len(part), refusal
        return None

    def _check_notice(self, head: bytes) -> None:
        key = _enrolled_key()
        key.wipe()
        # Only once: the check needs 2.6 KB in one piece, which the parts may not leave.
        if (signed := key.extras["update"][1] + head) != self._signed:
            _updates.check_signed(key.extras["update"][1], head)
            self._signed = signed
        if head[34:50] != _notices.mpk_hash(key.mpk):
            raise refused("other_centre")
        in_force.notice(folder() + "/", key.mpk)
        if _notices.edition(head) <= self.edition():
            raise refused("old")

    def _store_part(self, head: bytes, part: bytes, at: int) -> str | None:
        path, size = _files.path(_UNFINISHED), struct.unpack_from(">I", head, 6)[0]
        try:
            if at + len(part) > size:
                raise refused("altered")
            with open(path, "ab" if at else "wb") as file:
                file.write(part)
            if at + len(part) < size:
                return None
            with open(path, "rb") as file:  # all again: the start may be from before a reset
                self._check_notice(head := file.read(ENTRIES_AT))
                _updates.check_entries(head, file.read)
        except Rejected:
            _abandon()
            raise
        end_refused_sessions(Notice(path))
        os.rename(path, _files.path(NOTICE_FILE))
        in_force.changes += 1
        if hasattr(os, "sync"):
            os.sync()
        return KINDS[NOTICE]


taker = Taker()


def apply(data: bytes, at: int | None) -> str | None:
    data = data if isinstance(data, bytes) else bytes(memoryview(data))
    if at is not None:
        return taker.take(data, at)
    if len(data) < _updates.parse_head(data)[1] or not (kind := taker.take(data, 0)):
        raise refused("not_an_update")
    return kind


def _enrolled_key() -> _store.Key:
    key = _store.load()
    if key is None or "update" not in key.extras:
        if key:
            key.wipe()
        raise refused("needs_cable")
    return key


def _make_room(size: int) -> None:
    _abandon()
    if hasattr(os, "statvfs"):
        block, _, _, free = os.statvfs(folder() or "/")[:4]
        if block and free < size // block + 1 + _SPARE_BLOCKS:
            raise refused("not_saved", "too little flash is free")


def _abandon() -> None:
    try:
        os.remove(_files.path(_UNFINISHED))
    except OSError:
        pass


def _renew(update: bytes, kind: int) -> None:
    key = _enrolled_key()
    keys: Opened = {}
    try:
        identity, keys = _updates.open_keys(key.extras["update"][1], update, key.identity, key.usk)
        _saving.replace(_next_key(key, identity, keys, kind))
        renewed[:] = [identity]
        in_force.successions += kind == SUCCESSION
        in_force.changes += 1
    finally:
        key.wipe()
        for _, _, usk in keys.values():
            group.wipe(usk)


def _next_key(key: _store.Key, identity: bytes, keys: "Opened", kind: int) -> _store.Key:
    """With the context, the salt and the enrolments of `key`, whose buffers it shares."""
    mpks = {role: extra[1] for role, extra in key.extras.items()}
    mpks[MAIN] = key.mpk
    for role in mpks:
        if role not in keys:
            raise refused("lacks_enrolment", role)
        # Each kind of signature has a master key of its own, and a renewal may change the kind.
        if kind != SUCCESSION and role != "signing" and keys[role][1] != mpks[role]:
            raise refused("bad_keys", role)
    for role in (MAIN, "update", "session", "pairwise", "signing"):
        if role in mpks:
            _check(role, identity, *keys[role])
    name, mpk, usk = keys[MAIN]
    following = _store.Key(SCHEMES[name], mpk, identity, usk, key.context, key.salt)
    following.extras = {role: keys[role] for role in key.extras}
    return following


def _check(role: str, identity: bytes, name: str, mpk: bytes, usk: bytearray) -> None:
    """A key that no further renewal depends on is not worth the RAM that the program needs."""
    gc.collect()
    optional = role in ("pairwise", "signing")
    if optional and gc.mem_free() < _ROOM_TO_CHECK:
        return
    try:
        scheme = (SCHEMES if role == MAIN else _extras.schemes(role))[name]
        _saving.check_key(scheme, mpk, identity, usk)
    except (Rejected, KeyError, ImportError):
        raise refused("bad_keys", role)  # noqa: B904
    except MemoryError:
        if not optional:
            raise
