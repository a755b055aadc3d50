"""The measured operations of the pairing and of GT."""

import functools
import hashlib
from dataclasses import replace
from random import Random
from typing import Any

from ibi_tools.lab._operation import Arguments, Operation
from ibi_tools.lab._tower import BLS12_381, CURVES, VALUE_SIZE, WORKSPACE_SIZE, Curve, Fp12

# SHA-256 of the encoded pairing of the generators, for where the oracle is not installed.
DIGESTS = {
    "bn254": "20604f2c7135c1218363938f867af6047dbeb5c37eca47fc23cd3304ec9de4f8",
    "bls12_381": "ff9912603bb02b77bc6ec1deaeddf9d1fee40ac17a781fb13c9c6e7a9f74d22b",
}


def pairing_operation(curve: Curve, *fields: Any, **more: Any) -> Operation:
    """An Operation of the pairing module, with blst as its peer on BLS12-381."""
    more.setdefault("peers", ("blst",) if curve is BLS12_381 else ())
    return replace(Operation(*fields, **more), module="pairing", watch_data=False)


def oracle(curve: Curve) -> bytes:
    """The encoded pairing of the generators, by a library that may not be installed."""
    if curve is BLS12_381:
        from py_arkworks_bls12381 import GT, G1Point, G2Point

        return bytes.fromhex(str(GT.pairing(G1Point(), G2Point())))
    from mclbn256 import G1, G2

    return bytes((G1.base_point() @ G2.base_point()).serialize())


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _rows(curve: Curve) -> dict[str, Operation]:
    exponentiate = functools.cache(curve.final_exponentiation)

    def workspace() -> bytearray:
        return bytearray(WORKSPACE_SIZE + VALUE_SIZE)  # bench_pairing keeps its value there too

    def generators(_: Random) -> Arguments:
        p, q = curve.generators
        return curve.point((*p, 1)), curve.point((*q, 1, 0)), workspace()

    def paired(*_: object) -> bytes:
        try:
            return _digest(oracle(curve))
        except ImportError:
            return bytes.fromhex(DIGESTS[curve.name])

    def element() -> Fp12:
        random = Random(curve.name)  # the same for each row, to exponentiate only once
        return tuple(random.randrange(curve.p) for _ in range(12))

    def member() -> bytes:
        return curve.value(exponentiate(element()))

    def encoded(value: bytes) -> bytes:
        return curve.encode(curve.parts(value))

    def scalar(random: Random) -> bytes:
        return random.randrange(curve.r).to_bytes(32, "little")

    row = functools.partial(pairing_operation, curve)
    rows = {
        "pairing": row(
            f"Pairing on {curve.title}, encoded",
            "bench_pairing",
            generators,
            paired,
            canonical=_digest,
            size=12 * curve.size,
        ),
        "miller_loop": row(
            f"Miller loop on {curve.title}",
            "bench_miller_loop",
            generators,
            paired,
            # Libraries differ by factors that the final exponentiation removes.
            canonical=lambda value: _digest(curve.encode(exponentiate(curve.parts(value)))),
            size=VALUE_SIZE,
        ),
        "final_exponentiation": row(
            f"Final exponentiation on {curve.title}",
            "bench_final_exponentiation",
            lambda _: (curve.value(element()), workspace()),
            lambda f, _: curve.encode(exponentiate(curve.parts(f))),
            canonical=encoded,
            size=VALUE_SIZE,
        ),
        "gt_power": row(
            f"Power in GT of {curve.title}",
            "bench_gt_power",
            lambda random: (scalar(random), member(), workspace()),
            lambda s, f, _: curve.encode(curve.power(curve.parts(f), int.from_bytes(s, "little"))),
            canonical=encoded,
            size=VALUE_SIZE,
            peers=(),
        ),
        "gt_test": row(
            f"Membership in GT of {curve.title}",
            "bench_gt_test",
            lambda _: (member(), workspace()),
            lambda *_: b"\1",
        ),
    }
    return {f"{name}_{curve.name}": operation for name, operation in rows.items()}


OPERATIONS = {name: each for curve in CURVES for name, each in _rows(curve).items()}
