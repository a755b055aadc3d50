"""The keys and the prover of the scheme `bls`."""

from lib_ibi._group import group
from lib_ibi._pairing import (
    check_mpk,
    hashed,
    master_key,
    pair_alike,
    pairing,
    point,
    screen_mpk,
    secret_scalar,
    setup,
    times_master,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._group import Shape

__all__ = ["check_mpk", "extract", "is_key", "proving", "screen_mpk", "setup"]

NAME = b"BLS"


def hash_challenge(sid: bytearray, m: bytes) -> bytearray:
    """c"""
    return pairing.scalar_reduce(group.digest(b"challenge", sid, m))


def extract(scheme: "Shape", seed: bytes | bytearray, identity: bytes) -> bytes:
    return times_master(scheme, seed, hashed(pairing.G1, NAME, identity))


def is_key(scheme: "Shape", mpk: bytes, identity: bytes, usk: bytes | bytearray) -> bool:
    public, d = master_key(mpk), point(pairing.G1, usk, "the key")
    try:
        q = hashed(pairing.G1, NAME, identity)
        return pair_alike(d, pairing.generator(pairing.G2), q, public)
    finally:
        group.wipe(d)


class Proving:
    """`key_id` is public, and the same for all who hold this key."""

    def __init__(
        self, scheme: "Shape", mpk: bytes, identity: bytes, usk: bytes | bytearray, sid: bytearray
    ) -> None:
        self._q = hashed(pairing.G1, NAME, identity)
        self._d = point(pairing.G1, usk, "the key")
        try:
            self._k = group.h32(b"nonce key", usk, sid)
        except BaseException:
            group.wipe(self._d)
            raise
        self._sid = sid
        self.key_id = bytes(mpk) + identity
        self.secrets = [self._d, self._k]

    def commit(self, lock: bytes, fresh: bytes | bytearray) -> tuple[list[bytearray], bytes]:
        """(r, U = r·Q)"""
        r = secret_scalar((b"nonce0", self._k, lock, fresh), (b"nonce1", self._k, lock, fresh))
        try:
            return [r], _published(pairing.mult(r, self._q))
        except BaseException:
            group.wipe(r)
            raise

    def respond(self, r: list[bytearray], challenge: bytes) -> bytes:
        """V = (r + c)·usk"""
        factor = pairing.scalar_add(r[0], hash_challenge(self._sid, challenge))
        try:
            return _published(pairing.mult(factor, self._d))
        finally:
            group.wipe(factor)


proving = Proving


def _published(product: bytearray) -> bytes:
    """Its projective coordinates say more of the scalar than the point does."""
    try:
        return bytes(pairing.encode(product))
    finally:
        group.wipe(product)
