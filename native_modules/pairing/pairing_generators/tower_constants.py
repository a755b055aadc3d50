"""What the tower and the Miller loop need to know of a curve."""

from math import gcd

from generators.integers import braces, words

from .curves import XI, Curve

_POWERS_OF_W = (2, 4, 1, 3, 5)  # of an fp12's coefficients after the first


def _check_membership_test(curve: Curve) -> None:
    """In the cyclotomic subgroup, the exponent that src/gt.h uses gives 1 on GT and only there."""
    p, x = curve.p, curve.x
    exponent = 1 + x + x * p + x * p**2 - 2 * x * p**3 if curve.is_bn else p - x
    assert gcd(exponent, p**4 - p**2 + 1) == curve.r


def source(curve: Curve) -> str:
    _check_membership_test(curve)
    p = curve.p
    # w^p = w·γ, and w^(p²) = w·γ·γ^p, whose factor lies in Fp.
    gamma = curve.power(XI, (p - 1) // 6)
    norm = (gamma[0] ** 2 + gamma[1] ** 2) % p
    once = [curve.fp2(curve.power(gamma, k)) for k in _POWERS_OF_W]
    twice = [curve.fp(pow(norm, k, p)) for k in _POWERS_OF_W]
    loop = -(6 * curve.x + 2 if curve.is_bn else curve.x)
    lines = [
        f"PRIVATE const fp2 TOWER_FROBENIUS[5] = {braces(once)};",
        f"PRIVATE const fp TOWER_FROBENIUS_2[5] = {braces(twice)};",
        f"#define ATE_STEPS {loop.bit_length() - 1}",
        f"PRIVATE const uint32_t ATE_LOOP[2] = {words(loop, 2)};",
    ]
    return "".join(f"{line}\n" for line in lines)
