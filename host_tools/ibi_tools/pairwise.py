"""The host's end of a key that it shares with a board."""

import functools
import os
from datetime import datetime
from pathlib import Path

from ibi_tools import _files
from ibi_tools._fields import checked_name
from ibi_tools._paths import state_dir
from ibi_tools._text import printable, to_seconds
from ibi_tools.errors import InputError
from ibi_tools.keys import Key
from ibi_tools.trust import Trust
from ibi_tools.verify import _latest, _objection
from lib_ibi import Rejected, pack_identity, pairwise

__all__ = ["open_channel"]


def open_channel(
    key: Key,
    trust: Trust,
    name: str,
    serial: int = 1,
    expires: datetime | None = None,
    *,
    state: str | os.PathLike[str] | None = None,
) -> pairwise.Channel:
    """To the holder of that name, serial and expiry, unless that key is revoked or has expired.

    `state` takes the place of the user's state folder, which keeps the counters against replays.
    """
    if not key.pairwise:
        raise InputError("This key shares none with others. Issue it again with --pairwise.")
    if trust.mpk != key.mpk:
        raise InputError("The key and the trust file are of different key centres. Check both.")
    name = checked_name(name)
    if objection := _objection(_latest([trust]) or trust, name, serial, expires, None):
        raise InputError(f'Cannot share a key with "{printable(name)}". {objection[1]}')
    marks = functools.partial(_raise_mark, Path(state or state_dir()) / "peers")
    try:
        peer = pack_identity(name, serial, to_seconds(expires))
        return pairwise.Channel(key.pairwise.mpk, key.identity, key.pairwise.usk, peer, marks)
    except Rejected as error:
        raise InputError(f'Cannot share a key with "{printable(name)}": {error}.') from None


def _raise_mark(folder: Path, name: bytes, number: int) -> int:
    path = folder / name.hex()
    with _files.locked(folder):
        before = 0
        if os.path.lexists(path):
            try:
                before = pairwise._parse_mark(name, _files.read_limited(path, 4096, "counter"))
            except Rejected as error:
                raise InputError(
                    f"Cannot use {path}: {error}. Upgrade ibi, or rotate a key."
                ) from None
        if number > before:
            data = pairwise._pack_mark(name, number)
            _files.write_atomically(path, data, private=True, overwrite=True)
    return before
