"""The equations of the scheme `bls`. `Prover` and `Verifier` keep the rules of a run."""

from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._pairing import (
    hashed,
    master_key,
    pair_alike,
    pairing,
    point,
    secret_scalar,
    times_master,
)

# Calls nest little here: a door on a Pico makes them near the end of its stack.
_NAME = b"BLS"


def _c(sid: bytearray, m: bytes) -> bytearray:
    return pairing.scalar_reduce(group.digest(b"challenge", sid, m))


def extract(seed: bytes | bytearray, tag: bytes, identity: bytes) -> bytes:
    return times_master(seed, tag, hashed(pairing.G1, _NAME, identity))


def is_key(mpk: bytes, identity: bytes, usk: bytes | bytearray) -> bool:
    public, d = master_key(mpk), point(pairing.G1, usk, "the key")
    try:
        q = hashed(pairing.G1, _NAME, identity)
        return pair_alike(d, pairing.generator(pairing.G2), q, public)
    finally:
        group.wipe(d)


class Proving:
    def __init__(self, identity: bytes, usk: bytes | bytearray) -> None:
        self._q = hashed(pairing.G1, _NAME, identity)
        self.d = point(pairing.G1, usk, "the key")

    def commit(
        self, k: bytearray, lock: bytes, fresh: bytes | bytearray
    ) -> tuple[bytearray, bytes]:
        """(r, U = r·Q)"""
        r = secret_scalar(*[group.h32(label, k, lock, fresh) for label in (b"nonce0", b"nonce1")])
        try:
            return r, _published(pairing.mult(r, self._q))
        except BaseException:
            group.wipe(r)
            raise

    def respond(self, r: bytearray, sid: bytearray, m: bytes) -> bytes:
        """V = (r + c)·usk"""
        factor = pairing.scalar_add(r, _c(sid, m))
        try:
            return _published(pairing.mult(factor, self.d))
        finally:
            group.wipe(factor)


def _published(product: bytearray) -> bytes:
    """Its projective coordinates say more of the scalar than the point does."""
    try:
        return bytes(pairing.encode(product))
    finally:
        group.wipe(product)


class Checking:
    def __init__(self, mpk: bytes, identity: bytes) -> None:
        self._mpk = point(pairing.G2, mpk, "the master public key")
        self._q = hashed(pairing.G1, _NAME, identity)

    def take(self, commit: bytes) -> bytearray:
        return point(pairing.G1, commit, "the commit")

    def check(self, u: bytearray, sid: bytearray, m: bytes, response: bytes) -> None:
        """e(V, P₂) must be e(U + c·Q, mpk)."""
        v = point(pairing.G1, response, "the response")
        left = pairing.add(u, pairing.mult(_c(sid, m), self._q))
        if not pair_alike(v, pairing.generator(pairing.G2), left, self._mpk):
            raise Rejected("the proof is wrong")
