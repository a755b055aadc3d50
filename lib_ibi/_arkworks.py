"""The part of the pairing module's interface that lib_ibi uses, over arkworks. Hosts only.

arkworks is not constant time. A secret scalar is split at random before it gets there.
"""

import secrets
from collections.abc import Sequence
from typing import Any

try:
    import py_arkworks_bls12381 as _ark
except ImportError:
    raise ImportError(
        "Pairings need another package. Run: pip install 'micropython-ibi[pairing]'",
        name="py_arkworks_bls12381",
    ) from None

_Bytes = bytes | bytearray | memoryview

G1, G2, _GT = 1, 2, 3
_ORDER = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
_KINDS: dict[int, Any] = {G1: _ark.G1Point, G2: _ark.G2Point}


def _wrap(which: int, point: Any) -> bytearray:
    neutral = point == _KINDS[which].identity()
    return bytearray((which,)) + (b"" if neutral else bytes(point.to_xy_bytes_be()))


def _unwrap(element: bytearray) -> Any:
    if element[0] not in _KINDS:
        raise ValueError("not a point")
    kind = _KINDS[element[0]]
    return kind.from_xy_bytes_unchecked_be(bytes(element[1:])) if element[1:] else kind.identity()


def _integer(s: _Bytes) -> int:
    if len(s) != 32 or (n := int.from_bytes(s, "little")) >= _ORDER:
        raise ValueError("a scalar must be 32 bytes and below the order")
    return n


def _scalar(n: int) -> bytearray:
    return bytearray((n % _ORDER).to_bytes(32, "little"))


def generator(which: int) -> bytearray:
    return _wrap(which, _KINDS[which]())


def decode(which: int, data: _Bytes) -> bytearray:
    data = bytes(data)
    if len(data) != 48 * which:
        raise ValueError("not a point of this group")
    point = _KINDS[which].from_compressed_bytes(data)
    if point == _KINDS[which].identity() or bytes(point.to_compressed_bytes()) != data:
        raise ValueError("not a point of this group")
    return _wrap(which, point)


def encode(element: bytearray) -> bytearray:
    return element[1:] if element[0] == _GT else bytearray(_unwrap(element).to_compressed_bytes())


def hash_to(which: int, message: _Bytes, domain: _Bytes) -> bytearray:
    return _wrap(which, _KINDS[which].hash_to_curve(bytes(message), bytes(domain)))


def add(p: bytearray, q: bytearray) -> bytearray:
    return _wrap(p[0], _unwrap(p) + _unwrap(q))


def negate(p: bytearray) -> bytearray:
    return _wrap(p[0], -_unwrap(p))


def mult(s: _Bytes, p: bytearray) -> bytearray:
    mask, point = secrets.randbelow(_ORDER), _unwrap(p)
    a, b = (_ark.Scalar.from_le_bytes(bytes(_scalar(n))) for n in (mask, _integer(s) - mask))
    return _wrap(p[0], point * a + point * b)


def pair(ps: Sequence[bytearray], qs: Sequence[bytearray]) -> bytearray:
    value = _ark.GT.multi_pairing(list(map(_unwrap, ps)), list(map(_unwrap, qs)))
    return bytearray((_GT,)) + bytes.fromhex(str(value))


def scalar_reduce(wide: _Bytes) -> bytearray:
    if len(wide) != 64:
        raise ValueError("a wide scalar must be 64 bytes")
    return _scalar(int.from_bytes(wide, "little"))


def scalar_add(a: _Bytes, b: _Bytes) -> bytearray:
    return _scalar(_integer(a) + _integer(b))
