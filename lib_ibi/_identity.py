"""identity = serial (u32) ‖ not_after (u64, Unix seconds, 0 = never) ‖ name, big-endian."""

import struct

from lib_ibi._errors import Rejected

MAX_NAME = 128
_HEAD = 12


def pack_identity(name: str, serial: int = 1, not_after: int = 0) -> bytes:
    """The bytes that a key is issued for. The name is taken as it is, not normalised."""
    if serial < 0 or serial >> 32 or not_after < 0 or not_after >> 64:
        raise Rejected("a serial must fit 32 bits and an expiry 64")
    try:
        encoded = name.encode()
    except UnicodeError:
        raise Rejected("a name must be valid UTF-8")  # noqa: B904
    _check_name(encoded)
    return struct.pack(">IQ", serial, not_after) + encoded


def parse_identity(identity: bytes) -> tuple[str, int, int]:
    """(name, serial, not_after), or Rejected."""
    check_identity(identity)
    serial, not_after = struct.unpack_from(">IQ", identity)
    return str(identity[_HEAD:], "utf-8"), serial, not_after


def check_identity(identity: bytes) -> None:
    _check_name(identity[_HEAD:])


def _check_name(name: bytes) -> None:
    if not 1 <= len(name) <= MAX_NAME:
        raise Rejected("a name must have 1 to 128 bytes of UTF-8")
    if min(name) >= 0x20 and max(name) < 0x7F:
        return
    # Decoded by hand: MicroPython's decoder lets overlong forms and surrogates through.
    at = 0
    while at < len(name):
        code, at = _next_code_point(name, at)
        if code < 0x20 or 0x7F <= code <= 0x9F:
            raise Rejected("a name must not contain control characters")


def _next_code_point(text: bytes, at: int) -> tuple[int, int]:
    lead = text[at]
    if lead < 0x80:
        return lead, at + 1
    size, least = (2, 0x80) if lead < 0xE0 else (3, 0x800) if lead < 0xF0 else (4, 0x10000)
    valid = 0xC0 <= lead < 0xF8 and at + size <= len(text)
    code = lead & (0x7F >> size)
    for byte in text[at + 1 : at + size]:
        valid = valid and byte >> 6 == 2
        code = code << 6 | byte & 0x3F
    if not valid or not least <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Rejected("a name must be valid UTF-8")
    return code, at + size
