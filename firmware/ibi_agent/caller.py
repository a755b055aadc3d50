"""A board that asks a door to act."""

import errno
import select
import struct
import sys
import time

from ibi_agent import _store
from ibi_agent._entropy import Entropy
from lib_ibi import _act, frames
from lib_ibi._act import Denied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["Caller", "Denied"]

_MAX_TIMEOUT_MS = 3_600_000
# Ever more patient, so that copies of a request cannot fill the buffer of a door that is only slow.
_FIRST_RETRY_MS, _LAST_RETRY_MS = 250, 1000


class Caller:
    """Asks with the provisioned key, over a stream that `select.poll` takes; None is the console.

    Making one writes flash once, and raises StoreError if the board has no usable key.
    """

    def __init__(self, stream: "Any" = None) -> None:
        self._random = Entropy().for_prover
        self._in: Any = sys.stdin.buffer if stream is None else stream
        self._out: Any = sys.stdout.buffer if stream is None else stream
        self._poller: Any = select.poll()
        self._poller.register(self._in, select.POLLIN)
        self._reader = frames.Reader()

    def act(
        self, to: str, action: str, *, serial: int | None = None, timeout_ms: int = 5000
    ) -> None:
        """Return once the door named `to` says that it has acted. Raises Denied or OSError."""
        if not 0 < timeout_ms <= _MAX_TIMEOUT_MS:
            raise ValueError("timeout_ms must be 1 to 3600000")
        key = _store.require()
        try:
            self._link = self._random(frames.LINK_SIZE)
            self._deadline = time.ticks_add(time.ticks_ms(), timeout_ms)
            _act.request(self._ask, key, to, action.encode(), serial, self._random)
        finally:
            key.wipe()

    def _ask(self, kind: int, payload: bytes) -> bytes:
        reference = self._link + struct.pack(">H", kind)  # kinds rise through a run
        line, wait = frames.encode(kind, reference, payload), _FIRST_RETRY_MS
        while (left := _until(self._deadline)) > 0:
            self._out.write(line)
            retry = time.ticks_add(time.ticks_ms(), min(wait, left))
            while _until(retry) > 0:
                for version, answer, answered, reply in self._reader.feed(self._read(retry)):
                    if answered != reference or answer not in (kind | frames.REPLY, frames.ERROR):
                        continue
                    if version != frames.VERSION:
                        raise Denied("bad_reply")
                    if answer == frames.ERROR:
                        raise _act.denial(reply)
                    return reply
            wait = min(2 * wait, _LAST_RETRY_MS)
        raise OSError(errno.ETIMEDOUT)

    def _read(self, until: "Any") -> bytes:
        """Up to a line. A byte at a time, since a longer read could block."""
        data, byte = bytearray(), bytearray(1)
        while byte[0] != 10 and len(data) < frames.MAX_LINE and (left := _until(until)) > 0:
            if self._poller.poll(left):
                got = self._in.readinto(byte)
                if got == 0:
                    raise OSError(errno.ECONNRESET)
                if got:
                    data.append(byte[0])
        return bytes(data)


def _until(ticks: "Any") -> int:
    left: int = time.ticks_diff(ticks, time.ticks_ms())
    return left
