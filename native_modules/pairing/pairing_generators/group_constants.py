"""What src/groups.h and the headers under it need to know of G1 and G2."""

from math import gcd

from generators.integers import braces, prime_roots, words

from .curves import XI, Curve, Fp2
from .isogenies import simplified_swu
from .lattices import splittings_source

# x, then y, each with the coefficient of i last. BN254's are mcl's.
_BN254_G1 = -1, 1
_BN254_G2 = (
    0x061A10BB519EB62FEB8D8C7E8C61EDB6A4648BBB4898BF0D91EE4224C803FB2B,
    0x0516AAF9BA737833310AA78C5982AA5B1F4D746BAE3784B70D8C34C1E7D54CF3,
    0x021897A06BAF93439A90E096698C822329BD0AE6BDBE09BD19F0E07891CD2B9A,
    0x0EBB2B0E7C8B15268F6D4456F5F38D37B09006FFD739C9578A2D1AEC6B3ACE9B,
)
_BLS12_381_G1 = (
    0x17F1D3A73197D7942695638C4FA9AC0FC3688C4F9774B905A14E3A3F171BAC586C55E83FF97A1AEFFB3AF00ADB22C6BB,
    0x08B3F481E3AAA0F1A09E30ED741D8AE4FCF5E095D5D00AF600DB18CB2C04B3EDD03CC744A2888AE40CAA232946C5E7E1,
)
_BLS12_381_G2 = (
    0x024AA2B2F08F0A91260805272DC51051C6E47AD4FA403B02B4510B647AE3D1770BAC0326A805BBEFD48056C8C121BDB8,
    0x13E02B6052719F607DACD3A088274F65596BD0D09920B61AB5DA61BBDC7F5049334CF11213945D57E5AC7D055D042B7E,
    0x0CE5D527727D6E118CC9CDC6DA2E351AADFD9BAA8CBDD3A76D429A695160D12C923AC9CC3BACA289E193548608B82801,
    0x0606C4A02EA734CC32ACD2B02BC28B99CB3E287E85A763AF267492AB572E99AB3F370D275CEC1DA1AAA9075FF05F79BE,
)


def _elements(curve: Curve, name: str, numbers: list[int]) -> str:
    return f"PRIVATE const fp {name}[] = {braces(map(curve.fp, numbers))};\n"


def _check_membership_test(curve: Curve) -> None:
    """G2's test is f(ψ)P = 0. It admits nothing else if f(ψ)'s degree is prime to the cofactor."""
    x, p, r = curve.x, curve.p, curve.r
    if curve.is_bn:
        f, trace, cofactor = [x + 1, x, x, -2 * x], 6 * x**2 + 1, 2 * p - r
    else:
        f, trace = [-x, 1], x + 1
        cofactor = (x**8 - 4 * x**7 + 5 * x**6 - 4 * x**4 + 6 * x**3 - 4 * x**2 - 4 * x + 13) // 9
    a = b = 0  # f(ψ) = a + bψ, since ψ² = trace·ψ - p
    for coefficient in reversed(f):
        a, b = coefficient - b * p, a + b * trace
    assert gcd(a * a + a * b * trace + b * b * p, cofactor * r) == r
    assert cofactor % r and cofactor % 2 and (p + 1 - trace) % 2  # no point has order 2


def _sha256() -> str:
    return (
        f"PRIVATE const uint32_t SHA256_START[8] = {braces(prime_roots(2, 8, 32))};\n"
        f"PRIVATE const uint32_t SHA256_ROUND[64] = {braces(prime_roots(3, 64, 32))};\n"
    )


def source(curve: Curve) -> str:
    _check_membership_test(curve)
    p, r = curve.p, curve.r
    twist = -1 if curve.is_bn else 1
    twist_b = curve.mul((curve.b, 0), curve.power(XI, twist))
    psi: list[Fp2] = [curve.power(XI, -twist * (p - 1) // n) for n in (3, 2)]
    # ψ² multiplies x and y by these norms. On G1, the other cube root has the same eigenvalue.
    omega, minus_one = ((a * a + b * b) % p for a, b in psi)
    assert minus_one == p - 1
    g1, g2 = (_BN254_G1, _BN254_G2) if curve.is_bn else (_BLS12_381_G1, _BLS12_381_G2)
    lines = [
        _elements(curve, "GENERATORS", [*g1, *g2]),
        _elements(curve, "THREE_B", [3 * n for n in (curve.b, *twist_b)]),
        _elements(curve, "OMEGA", [omega**2, omega]),
        _elements(curve, "PSI", [*psi[0], *psi[1]]),
        f"PRIVATE const uint32_t MINUS_X[2] = {words(-curve.x, 2)};\n",
        f"PRIVATE const uint32_t ORDER[8] = {words(r, 8)};\n",
        splittings_source(curve),
    ]
    if not curve.is_bn:
        lines += [
            f"PRIVATE const uint32_t ORDER_RECIPROCAL[9] = {words(2**512 // r, 9)};\n",
            f"PRIVATE const fp ROOT_EXPONENT = {curve.integer((p - 3) // 4)};\n",
            _elements(curve, "TWO_TO_256", [2**256]),
            *(_elements(curve, name, numbers) for name, numbers in simplified_swu(curve).items()),
            _sha256(),
        ]
    return "".join(lines)
