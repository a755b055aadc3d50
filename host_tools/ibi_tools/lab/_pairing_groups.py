"""The measured operations of G1 and G2. Points come decoded, and results are left projective."""

import functools
import hashlib
from collections.abc import Sequence
from random import Random

from ibi_tools.lab._affine import Affine, Fp2, Point
from ibi_tools.lab._operation import Arguments, Operation
from ibi_tools.lab._pairings import pairing_operation
from ibi_tools.lab._tower import BLS12_381, CURVES, POINT_SIZE, WORKSPACE_SIZE, Curve

MESSAGE, DOMAIN = bytes(range(32)), b"ibi cycles: a domain of 32 bytes"
# SHA-256 of `oracle`'s answers, for where it is not installed.
DIGESTS = {
    1: "8bfc19ef9364aa0f1ce911ec26cc7406caa95bee684639959af9428281f4695b",
    2: "512320173f836204db75d69b87c5013d59e2d0de8b90fdbd06c30d8a7e097b8a",
}


def oracle(degree: int) -> bytes:
    """x and y of MESSAGE's hash, by a library that may not be installed."""
    from py_arkworks_bls12381 import G1Point, G2Point

    group = G1Point if degree == 1 else G2Point
    return bytes(group.hash_to_curve(MESSAGE, DOMAIN).to_xy_bytes_le())


def _rows(curve: Curve, degree: int) -> dict[str, Operation]:
    law, generator = Affine(curve.p), curve.generators[degree - 1]
    packed = curve.point((*generator, 1, 0)[: 3 * degree])

    def coordinates(parts: Sequence[int]) -> list[Fp2]:
        starts = range(0, len(parts), degree)
        return [(parts[i], parts[i + 1] if degree == 2 else 0) for i in starts]

    def digest(point: Point) -> bytes:
        parts = [part for coordinate in point or () for part in coordinate[:degree]]
        return hashlib.sha256(curve.encode(parts)).digest()

    def canonical(element: bytes) -> bytes:
        x, y, z = coordinates(curve.parts(element, 3 * degree))
        if z == (0, 0):
            return digest(None)
        if not any(element[:4]):  # blst names no group, and its points are Jacobian
            x, z = law.mul(x, z), law.mul(law.mul(z, z), z)
        return digest((law.divide(x, z), law.divide(y, z)))

    def factors(random: Random) -> Arguments:
        return random.randrange(curve.r).to_bytes(32, "little"), packed, bytearray(WORKSPACE_SIZE)

    def product(s: bytes, *_: object) -> bytes:
        x, y = coordinates(generator)
        return digest(law.times(int.from_bytes(s, "little"), (x, y)))

    def hashed(*_: object) -> bytes:
        try:
            return hashlib.sha256(oracle(degree)).digest()
        except ImportError:
            return bytes.fromhex(DIGESTS[degree])

    row, group = functools.partial(pairing_operation, curve), f"G{degree} of {curve.title}"
    rows = {
        "mult": row(
            f"Multiplication in {group}",
            "bench_point_mult",
            factors,
            product,
            canonical=canonical,
            size=POINT_SIZE,
        ),
        "test": row(
            f"Membership in {group}",
            "bench_point_test",
            lambda _: (packed,),
            lambda *_: b"\1",
        ),
    }
    if curve is BLS12_381:
        rows["hash"] = row(
            f"Hash of 32 bytes to {group}",
            "bench_point_hash",
            lambda _: (curve.g1 + degree - 1, MESSAGE + DOMAIN, bytearray(WORKSPACE_SIZE)),
            hashed,
            canonical=canonical,
            size=POINT_SIZE,
        )
    return {f"g{degree}_{name}_{curve.name}": operation for name, operation in rows.items()}


OPERATIONS = {
    name: operation
    for curve in CURVES
    for degree in (1, 2)
    for name, operation in _rows(curve, degree).items()
}
