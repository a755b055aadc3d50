"""Signed readings, from a port or from a file that a port's output was saved in."""

import contextlib
import hashlib
import os
import time
from collections import OrderedDict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ibi_tools._paths import state_dir
from ibi_tools.errors import InputError
from ibi_tools.port import Port
from ibi_tools.signing._seen import Seen
from ibi_tools.signing._verdicts import Claim, Judge, Signed
from ibi_tools.trust import Trust
from lib_ibi import Rejected, _readings, frames

_CHUNK = 16_384  # no more readings than one request to a helper may hold
_MAX_STREAMS = 100_000
_MAX_WAITING = 256  # readings whose header has not come
_ASK_SECONDS = 1
_NO_HEADER = "Its stream's header did not come. Record from the board's start, or have it poll."
_REPLAYED = "It, or a later reading of its stream, was accepted before."


def readings(
    source: Port | str | os.PathLike[str],
    trust: Trust | Iterable[Trust],
    *,
    helpers: Sequence[tuple[str, int]] = (),
    expect: str | None = None,
    seen: str | os.PathLike[str] | None = None,
    timeout: float = 5,
) -> Generator[Signed, None, None]:
    """A verdict for each reading, for as long as a port lasts or until a file ends.

    `seen` is the record against replays. By default a port uses the state folder's, and a file is
    compared with itself alone. A helper's failure raises LinkError.
    """
    judge, streams = Judge(trust, helpers, expect, timeout), _Streams()
    if isinstance(source, Port):
        chunks, seen = _from_port(source, streams), seen or state_dir() / "readings.sqlite"
    else:
        chunks = _from_file(Path(source))
    with contextlib.closing(Seen(Path(seen) if seen else None)) as record:
        for chunk in chunks:
            yield from _judged(streams.feed(chunk), judge, record, streams)
    if not streams.count:
        raise InputError(f"{source} holds no signed reading. Save the board's output as it comes.")
    yield from (Signed("no_header", _NO_HEADER) for _ in streams.waiting)


class _Streams:
    """Pairs each reading with its stream's header."""

    def __init__(self) -> None:
        self._reader = frames.Reader(_readings.MAX_PAYLOAD)
        self.headers: OrderedDict[bytes, tuple[bytes, bool]] = OrderedDict()  # and if it is proved
        self.waiting: deque[tuple[bytes, bytes]] = deque()
        self.count = 0

    def feed(self, data: bytes) -> list[tuple[bytes, bytes | None, bytes]]:
        """(stream, header, reading) of those that are ready."""
        ready: list[tuple[bytes, bytes | None, bytes]] = []
        for version, kind, stream, payload in self._reader.feed(data):
            if version > frames.VERSION and kind == _readings.READING:
                raise InputError("The readings are in a newer format than this ibi's. Upgrade ibi.")
            if kind == _readings.HEADER and not self.headers.get(stream, (b"", False))[1]:
                self.headers[stream] = payload, False
                if len(self.headers) > _MAX_STREAMS:
                    self.headers.popitem(last=False)
                ready += [(s, payload, reading) for s, reading in self.waiting if s == stream]
                self.waiting = deque(entry for entry in self.waiting if entry[0] != stream)
            elif kind == _readings.READING:
                self.count += 1
                if stream in self.headers:
                    self.headers.move_to_end(stream)
                    ready.append((stream, self.headers[stream][0], payload))
                else:
                    self.waiting.append((stream, payload))
                    if len(self.waiting) > _MAX_WAITING:
                        ready.append((self.waiting.popleft()[0], None, b""))
        return ready


def _judged(
    ready: list[tuple[bytes, bytes | None, bytes]], judge: Judge, record: Seen, streams: _Streams
) -> list[Signed]:
    verdicts: dict[int, Signed] = {}
    claims: dict[int, Claim] = {}
    for at, (stream, header, payload) in enumerate(ready):
        if header is None:
            verdicts[at] = Signed("no_header", _NO_HEADER)
            continue
        try:
            message, signature = _readings.split_reading(_readings.parse_header(header)[0], payload)
            claims[at] = Claim(header, _readings.context(stream), message, signature)
        except Rejected as error:
            verdicts[at] = Signed("bad_signature", f"{str(error).capitalize()}.")
    if claims:
        judged = judge(list(claims.values()))
        with record.recording() as advance:
            for (at, claim), signed in zip(claims.items(), judged, strict=True):
                sequence, data = _readings.parse_message(claim.message)
                verdicts[at] = signed = replace(signed, sequence=sequence)
                if not signed:
                    continue
                streams.headers[ready[at][0]] = claim.header, True
                missed = advance(hashlib.sha256(claim.context + claim.header).digest(), sequence)
                verdicts[at] = (
                    replace(signed, reason="replayed", explanation=_REPLAYED, data=None)
                    if missed is None
                    else replace(signed, data=data, missed=missed)
                )
    return [verdicts[at] for at in range(len(ready))]


def _from_port(port: Port, streams: _Streams) -> Iterator[bytes]:
    asked = float("-inf")
    while True:
        data = port.read()
        for at in range(0, len(data), _CHUNK):
            yield data[at : at + _CHUNK]
        if streams.waiting and time.monotonic() > asked + _ASK_SECONDS:
            asked = time.monotonic()
            port.write(frames.encode(_readings.ASK_HEADER, os.urandom(8)))


def _from_file(path: Path) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            while chunk := file.read(_CHUNK):
                # Frames are ASCII, so this reads UTF-16 too, and any line ends.
                yield chunk.replace(b"\0", b"").replace(b"\r", b"\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    yield b"\n"
