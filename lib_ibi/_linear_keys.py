"""Making and checking the keys of the schemes on ristretto255."""

from lib_ibi._errors import Rejected
from lib_ibi._group import group, wipe_all
from lib_ibi._linear import split, split_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._group import Shape


def derive(scheme: "Shape", label: bytes, seed: bytes | bytearray, *more: bytes) -> list[bytearray]:
    if len(seed) != 32:
        raise Rejected("a seed must have 32 bytes")
    tag, scalars = bytes((scheme.tag,)), []
    try:
        for i in range(scheme.response_size // 32):
            scalars.append(group.hs(label, seed, tag, bytes((i,)), *more))
    except BaseException:
        wipe_all(scalars)
        raise
    return scalars


def phi(scheme: "Shape", w: list[bytearray]) -> bytes:
    first = group.base_mult(*w)
    return first if scheme.mpk_size == 32 else first + group.base_mult(None, w[0])


def hash_identity(scheme: "Shape", mpk: bytes, identity: bytes, u: bytes) -> bytearray:
    """x"""
    return group.hs(b"identity", bytes((scheme.tag,)), mpk, identity, u)


def public_key(scheme: "Shape", mpk: bytes, identity: bytes, u: bytes, i: int) -> bytes:
    """Component i of K = U + x·A."""
    x, at = hash_identity(scheme, mpk, identity, u), 32 * i
    return group.point_add(u[at : at + 32], group.multi_mult_vartime((x,), (mpk[at : at + 32],)))


def setup(scheme: "Shape", seed: bytes | bytearray) -> bytes:
    a = derive(scheme, b"master", seed)
    try:
        return phi(scheme, a)
    finally:
        wipe_all(a)


def extract(scheme: "Shape", seed: bytes | bytearray, identity: bytes) -> bytes:
    r: list[bytearray] = []
    a = derive(scheme, b"master", seed)
    try:
        r = derive(scheme, b"extract", seed, identity)
        u = phi(scheme, r)
        # mpk comes from the seed alone: one r under two values of mpk reveals the master key.
        x = hash_identity(scheme, phi(scheme, a), identity, u)
        return b"".join([group.scalar_mul_add(x, a[i], r[i]) for i in range(len(a))]) + u
    finally:
        wipe_all(a)
        wipe_all(r)


def is_key(scheme: "Shape", mpk: bytes, identity: bytes, usk: bytes | bytearray) -> bool:
    s, u = split_key(scheme, usk)
    try:
        image = phi(scheme, s)
    finally:
        wipe_all(s)
    for i, point in enumerate(split(image)):
        if not group.equal(point, public_key(scheme, mpk, identity, u, i)):
            return False
    return True
