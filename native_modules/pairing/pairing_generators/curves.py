"""The two curves in plain integers, and their numbers as C initialisers."""

from dataclasses import dataclass

from generators.integers import braces, words

Fp2 = tuple[int, int]
XI: Fp2 = (1, 1)


@dataclass(frozen=True)
class Curve:
    """y² = x³ + b over Fp, with a subgroup of order r. `x` is the family's parameter."""

    is_bn: bool
    x: int
    p: int
    r: int
    b: int
    limbs: int

    def mul(self, a: Fp2, b: Fp2) -> Fp2:
        return (a[0] * b[0] - a[1] * b[1]) % self.p, (a[0] * b[1] + a[1] * b[0]) % self.p

    def power(self, a: Fp2, exponent: int) -> Fp2:
        result = 1, 0
        for bit in bin(exponent % (self.p**2 - 1))[2:]:
            result = self.mul(result, result)
            result = self.mul(result, a) if bit == "1" else result
        return result

    def integer(self, n: int) -> str:
        return braces([words(n, self.limbs)])

    def fp(self, n: int) -> str:
        return self.integer((n << 32 * self.limbs) % self.p)

    def fp2(self, a: Fp2) -> str:
        return braces(map(self.fp, a))


def _bls12(x: int, b: int) -> Curve:
    r = x**4 - x**2 + 1
    return Curve(False, x, (x - 1) ** 2 * r // 3 + x, r, b, 12)


def _bn(x: int, b: int) -> Curve:
    r = 36 * x**4 + 36 * x**3 + 18 * x**2 + 6 * x + 1
    return Curve(True, x, r + 6 * x**2, r, b, 8)


BLS12_381 = _bls12(-0xD201000000010000, 4)  # its twist has 4ξ
BN254 = _bn(-(2**62 + 2**55 + 1), 2)  # its twist has 2/ξ
