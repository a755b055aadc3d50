"""What the tower, the Miller loop and the power in GT need to know of a curve."""

from fractions import Fraction
from math import gcd

from .curves import XI, Curve

_POWERS_OF_W = (2, 4, 1, 3, 5)  # of an fp12's coefficients after the first
_FRACTION_BITS = 288


def _words(n: int, count: int) -> str:
    return "{" + ", ".join(f"{n >> 32 * i & 0xFFFFFFFF:#x}" for i in range(count)) + "}"


def _list(items: list[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _lattice(curve: Curve) -> list[list[int]]:
    """Short vectors k with k0 + k1·p + k2·p² + k3·p³ = 0 modulo r. The first tests membership."""
    x = curve.x
    if curve.is_bn:
        return [
            [x + 1, x, x, -2 * x],
            [2 * x + 1, 0, 2 * x, 1],
            [2 * x, x + 1, -x, x],
            [2 * x + 1, -x, -x - 1, -x],
        ]
    return [[x, -1, 0, 0], [0, x, -1, 0], [0, 0, x, -1], [1, 0, -1, x]]


def _determinant(rows: list[list[int]]) -> int:
    return sum(row[0] * _cofactor(rows, i) for i, row in enumerate(rows)) if rows else 1


def _cofactor(rows: list[list[int]], i: int) -> int:
    minor = _determinant([row[1:] for j, row in enumerate(rows) if j != i])
    return -minor if i % 2 else minor


def _exponent_constants(curve: Curve) -> list[str]:
    p, r, basis = curve.p, curve.r, _lattice(curve)
    exponents = [sum(k * p**j for j, k in enumerate(row)) for row in basis]
    assert all(exponent % r == 0 for exponent in exponents)
    # In the cyclotomic subgroup, that exponent gives 1 on GT and nowhere else.
    assert gcd(exponents[0], p**4 - p**2 + 1) == r
    # (1, 0, 0, 0) in that basis.
    unit = [Fraction(_cofactor(basis, i), _determinant(basis)) for i in range(4)]
    rounded = [round(part * 2**_FRACTION_BITS) for part in unit]
    # Rounding misses each coordinate of a 256-bit number by at most this.
    miss = Fraction(1, 2) + Fraction(2**256, 2**_FRACTION_BITS)
    largest = max(miss * sum(abs(row[j]) for row in basis) for j in range(4))
    offsets = [(bit - sum(p**j for j in range(4))) * pow(2, -1, r) % r for bit in (0, 1)]
    negated = [_list([_words(-k, 3) for k in row]) for row in basis]
    return [
        f"#define GT_DIGITS {int(largest).bit_length() + 1}",
        f"PRIVATE const uint32_t GT_OFFSETS[2][8] = {_list([_words(n, 8) for n in offsets])};",
        f"PRIVATE const uint32_t GT_UNIT[4][12] = {_list([_words(n, 12) for n in rounded])};",
        f"PRIVATE const uint32_t GT_MINUS_BASIS[4][4][3] = {_list(negated)};",
    ]


def source(curve: Curve) -> str:
    p = curve.p
    # w^p = w·γ, and w^(p²) = w·γ·γ^p, whose factor lies in Fp.
    gamma = curve.power(XI, (p - 1) // 6)
    norm = (gamma[0] ** 2 + gamma[1] ** 2) % p
    once = [curve.fp2(curve.power(gamma, k)) for k in _POWERS_OF_W]
    twice = [curve.fp(pow(norm, k, p)) for k in _POWERS_OF_W]
    loop = -(6 * curve.x + 2 if curve.is_bn else curve.x)
    lines = [
        f"PRIVATE const fp2 TOWER_FROBENIUS[5] = {_list(once)};",
        f"PRIVATE const fp TOWER_FROBENIUS_2[5] = {_list(twice)};",
        f"#define ATE_STEPS {loop.bit_length() - 1}",
        f"PRIVATE const uint32_t ATE_LOOP[2] = {_words(loop, 2)};",
        *_exponent_constants(curve),
    ]
    return "".join(f"{line}\n" for line in lines)
