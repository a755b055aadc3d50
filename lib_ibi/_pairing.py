"""The seam for BLS12-381, native on a board and arkworks on a host, and what its users share."""

import sys

from lib_ibi._errors import Rejected
from lib_ibi._group import group, wipe_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._group import Shape

if TYPE_CHECKING or sys.implementation.name == "micropython":
    import pairing
else:
    from lib_ibi import _arkworks as pairing

__all__ = ["pairing"]

_ONE = b"\x01" + bytes(575)


def secret_scalar(*halves: "tuple[bytes | bytearray, ...]") -> bytearray:
    """From two hashes, each given by its label and its parts."""
    secrets: list[bytearray] = []
    try:
        for half in halves:
            secrets.append(group.h32(*half))
        secrets.append(secrets[0] + secrets[1])
        return pairing.scalar_reduce(secrets[2])
    finally:
        wipe_all(secrets)


def setup(scheme: "Shape", seed: bytes | bytearray) -> bytes:
    return times_master(scheme, seed, pairing.generator(pairing.G2))


def check_mpk(scheme: "Shape", mpk: bytes) -> None:
    master_key(mpk)


def screen_mpk(scheme: "Shape", mpk: bytes) -> None:
    """Decoding mpk is dear, and left to those that use the point and not only its hash."""
    if len(mpk) != scheme.mpk_size:
        raise Rejected("the master public key has the wrong length")


def times_master(scheme: "Shape", seed: bytes | bytearray, *points: bytearray) -> bytes:
    if len(seed) != 32:
        raise Rejected("a seed must have 32 bytes")
    tag = bytes((scheme.tag,))
    secrets = [secret_scalar((b"master", seed, tag, b"\0"), (b"master", seed, tag, b"\1"))]
    try:
        for each in points:
            secrets.append(pairing.mult(secrets[0], each))
            secrets.append(pairing.encode(secrets[-1]))
        return b"".join([secrets[at] for at in range(2, len(secrets), 2)])
    finally:
        wipe_all(secrets)


def hashed(which: int, protocol: bytes, identity: bytes) -> bytearray:
    suite = b"G1" if which == pairing.G1 else b"G2"
    domain = b"IBI1-" + protocol + b"-with-BLS12381" + suite + b"_XMD:SHA-256_SSWU_RO_"
    return pairing.hash_to(which, identity, domain)


def point(which: int, data: bytes | bytearray | memoryview, what: str) -> bytearray:
    try:
        return pairing.decode(which, data)
    except ValueError:
        raise Rejected(what + " holds an invalid point")  # noqa: B904


def master_key(mpk: bytes) -> bytearray:
    return point(pairing.G2, mpk, "the master public key")


def pair_alike(p: bytearray, q: bytearray, r: bytearray, s: bytearray) -> bool:
    """Whether e(p, q) = e(r, s). r must be public."""
    value = pairing.pair((p, pairing.negate(r)), (q, s))
    return group.equal(pairing.encode(value), _ONE)
