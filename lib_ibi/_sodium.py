"""The part of the native module's interface that lib_ibi uses, over libsodium. Hosts only."""

import hashlib
import hmac

try:
    import pysodium as pysodium
except (OSError, ValueError):
    pysodium = None
if pysodium is None or not hasattr(pysodium.sodium, "crypto_core_ristretto255_add"):
    raise ImportError(
        "libsodium 1.0.18 or later is missing. Install it: `apt install libsodium23`, "
        "`dnf install libsodium` or `brew install libsodium`; on Windows put libsodium.dll "
        "on PATH.",
        name="libsodium",
    )

_Bytes = bytes | bytearray | memoryview
_ZERO = bytes(32)  # the scalar, and the neutral element

BACKEND = "libsodium"


def sha512(data: _Bytes) -> bytes:
    return hashlib.sha512(data).digest()


def digest(label: _Bytes, *fields: _Bytes) -> bytes:
    state = hashlib.sha512()
    for field in (b"ibi1/" + bytes(label), *fields):
        state.update(bytes((len(field),)))
        state.update(field)
    return state.digest()


def h32(label: _Bytes, *fields: _Bytes) -> bytearray:
    return bytearray(digest(label, *fields)[:32])


def hs(label: _Bytes, *fields: _Bytes) -> bytearray:
    return bytearray(scalar_reduce(digest(label, *fields)))


def equal(a: _Bytes, b: _Bytes) -> bool:
    return hmac.compare_digest(a, b)


def wipe(buffer: bytearray | memoryview) -> None:
    buffer[:] = bytes(len(buffer))


def scalar_reduce(wide: _Bytes) -> bytes:
    return bytes(pysodium.crypto_core_ristretto255_scalar_reduce(bytes(wide)))


def scalar_is_canonical(s: _Bytes) -> bool:
    return len(s) == 32 and equal(s, scalar_reduce(bytes(s) + _ZERO))


def _scalar(s: _Bytes) -> bytes:
    # libsodium would ignore bit 255.
    if not scalar_is_canonical(s):
        raise ValueError("a scalar must be 32 bytes and below L")
    return bytes(s)


def scalar_sub(a: _Bytes, b: _Bytes) -> bytes:
    return bytes(pysodium.crypto_core_ristretto255_scalar_sub(_scalar(a), _scalar(b)))


def scalar_mul(a: _Bytes, b: _Bytes) -> bytes:
    return bytes(pysodium.crypto_core_ristretto255_scalar_mul(_scalar(a), _scalar(b)))


def scalar_mul_add(a: _Bytes, b: _Bytes, c: _Bytes) -> bytes:
    return bytes(pysodium.crypto_core_ristretto255_scalar_add(scalar_mul(a, b), _scalar(c)))


def _may_be_point(p: _Bytes) -> bool:
    # libsodium 1.0.18 accepts an encoding with bit 255 set.
    return len(p) == 32 and p[31] < 0x80


def point_is_valid(p: _Bytes) -> bool:
    return _may_be_point(p) and bool(pysodium.crypto_core_ristretto255_is_valid_point(bytes(p)))


def point_add(p: _Bytes, q: _Bytes) -> bytes:
    if not (_may_be_point(p) and _may_be_point(q)):
        raise ValueError("not a point")
    return bytes(pysodium.crypto_core_ristretto255_add(bytes(p), bytes(q)))


def point_from_hash(uniform: _Bytes) -> bytes:
    return bytes(pysodium.crypto_core_ristretto255_from_hash(bytes(uniform)))


G = bytes(pysodium.crypto_scalarmult_ristretto255_base(b"\x01" + bytes(31)))
H = point_from_hash(digest(b"generator", b"H"))
J = point_from_hash(digest(b"generator", b"J"))


def mult(s: _Bytes, p: _Bytes) -> bytes:
    scalar = _scalar(s)
    if not _may_be_point(p):
        raise ValueError("not a point")
    try:
        if p == G:
            return bytes(pysodium.crypto_scalarmult_ristretto255_base(scalar))
        return bytes(pysodium.crypto_scalarmult_ristretto255(scalar, bytes(p)))
    except ValueError:
        # libsodium reports a neutral product as it reports a bad encoding.
        if point_is_valid(p):
            return _ZERO
        raise


def _sum(points: list[bytes]) -> bytes:
    total = points.pop() if points else _ZERO
    for point in points:
        total = point_add(total, point)
    return total


def base_mult(g: _Bytes | None, h: _Bytes | None = None) -> bytes:
    return _sum([mult(s, p) for s, p in ((g, G), (h, H)) if s is not None])


def multi_mult_vartime(scalars: list[_Bytes], points: list[_Bytes]) -> bytes:
    return _sum([mult(s, p) for s, p in zip(scalars, points, strict=True)])
