"""Encodings that no BLS12-381 decoder may take."""

import functools

import py_arkworks_bls12381 as ark
from py_ecc.optimized_bls12_381 import field_modulus as P


def _on_curve(kind, data):
    try:
        return bool(kind.from_compressed_bytes_unchecked(data))
    except ValueError:
        return False


@functools.cache
def bad_points(group):
    kind, size = (ark.G1Point, ark.G2Point)[group - 1], 48 * group

    def encoded(x, flags=0x80):
        return (x | flags << 8 * size - 8).to_bytes(size)

    good = bytes(kind().to_compressed_bytes())
    outside = next(x for x in range(1, 99) if _on_curve(kind, encoded(x)))
    off_curve = next(x for x in range(1, 99) if not _on_curve(kind, encoded(x)))
    multiples = (bytes((kind() * ark.Scalar(n)).to_compressed_bytes()) for n in range(1, 99))
    small = next(p for p in multiples if int.from_bytes(p[-48:]) % 2**381 + P < 2**381)
    return [
        encoded(0, 0xC0),  # neutral
        encoded(outside),
        encoded(off_curve),
        (int.from_bytes(small) + P).to_bytes(size),  # a sound point, but not canonical
        bytes([good[0] & 0x7F]) + good[1:],
        bytes([good[0] | 0x40]) + good[1:],
        good[:-1],
        good + b"\0",
    ]
