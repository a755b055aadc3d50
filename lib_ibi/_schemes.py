"""The template behind all six schemes: a linear map φ and a kind of lock."""

from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._identity import check_identity
from lib_ibi._locks import HashLock, Lock, PedersenLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_CONTEXT = 255
ZERO = bytes(32)  # the scalar, and the neutral element


def split(data: bytes) -> list[bytes]:
    return [data[at : at + 32] for at in range(0, len(data), 32)]


def check_points(data: bytes, size: int, what: str) -> None:
    if len(data) != size:
        raise Rejected(what + " has the wrong length")
    for point in split(data):
        if point == ZERO or not group.point_is_valid(point):
            raise Rejected(what + " holds an invalid point")


def check_context(context: bytes) -> None:
    if len(context) > MAX_CONTEXT:
        raise Rejected("a context must have at most 255 bytes")


def check_agent_context(context: bytes) -> None:
    """An agent answers anyone, so it must never speak under a context that authorises an action."""
    check_context(context)
    if bytes(context[:4]) == b"\x03act":
        raise Rejected("this context is reserved for runs that authorise an action")


def wipe_all(secrets: list[bytearray]) -> None:
    for secret in secrets:
        group.wipe(secret)


class Scheme:
    """Setup, Extract and the key check of one scheme. Take instances from `SCHEMES`."""

    def __init__(self, tag: int, name: str, scalars: int, points: int, lock: Lock) -> None:
        self.tag = tag
        self.name = name
        self.mpk_size = 32 * points
        self.usk_size = 32 * (scalars + points)
        self.lock_size = lock.size
        self.commit_size = 32 * (points + 1)
        self.challenge_size = lock.challenge_size
        self.response_size = 32 * scalars
        self._tag = bytes((tag,))
        self._scalars = scalars
        self._lock = lock

    def __repr__(self) -> str:
        return "<Scheme " + self.name + ">"

    def setup(self, seed: bytes | bytearray) -> bytes:
        """The master public key of a 32-byte seed."""
        a = self._derive(b"master", seed)
        mpk = self._phi(a)
        wipe_all(a)
        return mpk

    def extract(self, seed: bytes | bytearray, identity: bytes) -> bytes:
        """The key for an identity; always the same one."""
        check_identity(identity)
        a = self._derive(b"master", seed)
        r = self._derive(b"extract", seed, identity)
        u = self._phi(r)
        # mpk comes from the seed alone: one r under two values of mpk reveals the master key.
        x = self._x(self._phi(a), identity, u)
        usk = b"".join([group.scalar_mul_add(x, a[i], r[i]) for i in range(self._scalars)]) + u
        wipe_all(a + r)
        return usk

    def check_key(self, mpk: bytes, identity: bytes, usk: bytes | bytearray) -> None:
        """Raise Rejected unless usk is a key for this identity under mpk."""
        self._check_public(mpk, identity)
        s, u = self._split_key(usk)
        image = self._phi(s)
        wipe_all(s)
        for i, point in enumerate(split(image)):
            if not group.equal(point, self._public_key(mpk, identity, u, i)):
                raise Rejected("the key does not belong to this identity and key centre")

    def _derive(self, label: bytes, seed: bytes | bytearray, *more: bytes) -> list[bytearray]:
        if len(seed) != 32:
            raise Rejected("a seed must have 32 bytes")
        return [group.hs(label, seed, self._tag, bytes((i,)), *more) for i in range(self._scalars)]

    def _phi(self, w: list[bytearray]) -> bytes:
        first = group.base_mult(*w)
        return first if self.mpk_size == 32 else first + group.base_mult(None, w[0])

    def _x(self, mpk: bytes, identity: bytes, u: bytes) -> bytearray:
        return group.hs(b"identity", self._tag, mpk, identity, u)

    def _public_key(self, mpk: bytes, identity: bytes, u: bytes, i: int) -> bytes:
        """Component i of K = U + x·A."""
        product = group.multi_mult_vartime((self._x(mpk, identity, u),), (split(mpk)[i],))
        return group.point_add(split(u)[i], product)

    def _check_public(self, mpk: bytes, identity: bytes) -> None:
        self._check_mpk(mpk)
        check_identity(identity)

    def _check_mpk(self, mpk: bytes) -> None:
        check_points(mpk, self.mpk_size, "the master public key")

    def _session(self, mpk: bytes, identity: bytes, context: bytes) -> bytearray:
        self._check_public(mpk, identity)
        check_context(context)
        return group.h32(b"session", self._tag, mpk, identity, context)

    def _split_key(self, usk: bytes | bytearray) -> tuple[list[bytearray], bytes]:
        view = memoryview(usk)  # slicing it leaves no stray copy of the secret
        u = bytes(view[self.response_size :])
        check_points(u, self.mpk_size, "the key")
        s = [bytearray(view[at : at + 32]) for at in range(0, self.response_size, 32)]
        for scalar in s:
            if not group.scalar_is_canonical(scalar):
                wipe_all(s)
                raise Rejected("the key holds an invalid scalar")
        return s, u


class PairingScheme(Scheme):
    """A scheme on BLS12-381. Its equations, and the pairing module, are loaded at first use."""

    def __init__(self, tag: int, name: str, module: str, usk_size: int) -> None:
        super().__init__(tag, name, 0, 0, HashLock())
        self.mpk_size, self.usk_size = 96, usk_size
        self.commit_size = self.response_size = 48
        self._module = "lib_ibi." + module

    def setup(self, seed: bytes | bytearray) -> bytes:
        from lib_ibi._pairing import pairing, times_master

        return times_master(seed, self._tag, pairing.generator(pairing.G2))

    def extract(self, seed: bytes | bytearray, identity: bytes) -> bytes:
        check_identity(identity)
        return bytes(self._code().extract(seed, self._tag, identity))

    def check_key(self, mpk: bytes, identity: bytes, usk: bytes | bytearray) -> None:
        self._check_public(mpk, identity)
        if not self._code().is_key(mpk, identity, usk):
            raise Rejected("the key does not belong to this identity and key centre")

    def _code(self) -> "Any":
        return __import__(self._module, None, None, ("extract",))

    def _check_public(self, mpk: bytes, identity: bytes) -> None:
        # Decoding mpk is dear, and left to those that use the point and not only its hash.
        if len(mpk) != self.mpk_size:
            raise Rejected("the master public key has the wrong length")
        check_identity(identity)

    def _check_mpk(self, mpk: bytes) -> None:
        from lib_ibi._pairing import master_key

        master_key(mpk)


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme(1, "schnorr", scalars=1, points=1, lock=Lock()),
        Scheme(2, "tight", scalars=1, points=2, lock=Lock()),
        Scheme(3, "twin", scalars=2, points=1, lock=Lock()),
        Scheme(4, "rs-schnorr", scalars=1, points=1, lock=PedersenLock()),
        Scheme(5, "rs-twin", scalars=2, points=1, lock=PedersenLock()),
        Scheme(6, "rs-compact", scalars=1, points=1, lock=HashLock()),
        PairingScheme(11, "bls", "_bls", usk_size=48),
    )
}
DEFAULT_SCHEME = "rs-compact"
