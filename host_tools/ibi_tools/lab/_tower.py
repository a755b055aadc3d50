"""Fp12 of both pairing curves in plain integers, and elements as src/pairing.h lays them out."""

from collections.abc import Sequence
from dataclasses import dataclass

import gmpy2

# Twelve coefficients in Fp: the real and imaginary parts of those of 1, w², w⁴, w, w³ and w⁵.
Fp12 = tuple[int, ...]
ONE: Fp12 = (1, *[0] * 11)
POINT_SIZE, VALUE_SIZE, WORKSPACE_SIZE = 292, 580, 8192

_POWERS_OF_W = (0, 2, 4, 1, 3, 5)


@dataclass(frozen=True)
class Curve:
    name: str
    title: str
    g1: int  # its pairing_group, which those of G2 and GT follow
    p: int
    r: int
    size: int  # bytes in an element of Fp
    fixed_power: int  # of the textbook pairing, that the module and its oracle compute
    generators: tuple[tuple[int, ...], tuple[int, ...]]  # x and y, real parts first

    def _multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        """Of polynomials in w. As w⁶ = 1 + i, the modulus is w¹² - 2w⁶ + 2."""
        slot = 16 * self.size  # one product of integers holds all of the coefficients
        whole = gmpy2.pack(list(a), slot) * gmpy2.pack(list(b), slot)
        c = [*gmpy2.unpack(whole, slot), *[0] * 23]
        for k in range(22, 11, -1):
            c[k - 6] += 2 * c[k]
            c[k - 12] -= 2 * c[k]
        return [part % self.p for part in c[:12]]

    def power(self, f: Fp12, exponent: int) -> Fp12:
        base, result = [0] * 12, list(ONE)
        for k, real, imaginary in zip(_POWERS_OF_W, f[::2], f[1::2], strict=True):
            base[k], base[k + 6] = (real - imaginary) % self.p, imaginary
        for bit in bin(exponent)[2:]:
            result = self._multiply(result, result)
            if bit == "1":
                result = self._multiply(result, base)
        pairs = ((result[k] + result[k + 6], result[k + 6]) for k in _POWERS_OF_W)
        return tuple(int(part % self.p) for pair in pairs for part in pair)

    def final_exponentiation(self, f: Fp12) -> Fp12:
        return self.power(f, (self.p**12 - 1) // self.r * (self.fixed_power % self.r))

    def encode(self, parts: Sequence[int]) -> bytes:
        return b"".join(part.to_bytes(self.size, "little") for part in parts)

    def _element(self, group: int, parts: Sequence[int], size: int) -> bytes:
        limbs = self.encode([(part << 8 * self.size) % self.p for part in parts])
        return (group.to_bytes(4, "little") + limbs).ljust(size, b"\0")

    def point(self, xyz: Sequence[int]) -> bytes:
        """The pairing_point with three coordinates in Fp, or in Fp2."""
        return self._element(self.g1 + (len(xyz) == 6), xyz, POINT_SIZE)

    def value(self, f: Fp12) -> bytes:
        return self._element(self.g1 + 2, f, VALUE_SIZE)

    def parts(self, element: bytes, count: int = 12) -> tuple[int, ...]:
        """The coefficients of a pairing_value, or `count` of a pairing_point."""
        inverse = pow(2, -8 * self.size, self.p)
        limbs = (element[4 + i * self.size :][: self.size] for i in range(count))
        return tuple(int.from_bytes(part, "little") * inverse % self.p for part in limbs)


def _bn254(x: int) -> Curve:
    r = 36 * x**4 + 36 * x**3 + 18 * x**2 + 6 * x + 1
    p = r + 6 * x**2
    q = (
        0x61A10BB519EB62FEB8D8C7E8C61EDB6A4648BBB4898BF0D91EE4224C803FB2B,
        0x516AAF9BA737833310AA78C5982AA5B1F4D746BAE3784B70D8C34C1E7D54CF3,
        0x21897A06BAF93439A90E096698C822329BD0AE6BDBE09BD19F0E07891CD2B9A,
        0xEBB2B0E7C8B15268F6D4456F5F38D37B09006FFD739C9578A2D1AEC6B3ACE9B,
    )
    power = 2 * x * (6 * x**2 + 3 * x + 1)
    return Curve("bn254", "BN254", 0x1B154, p, r, 32, power, ((p - 1, 1), q))


def _bls12_381(x: int) -> Curve:
    r = x**4 - x**2 + 1
    p = (
        0x17F1D3A73197D7942695638C4FA9AC0FC3688C4F9774B905A14E3A3F171BAC586C55E83FF97A1AEFFB3AF00ADB22C6BB,
        0x8B3F481E3AAA0F1A09E30ED741D8AE4FCF5E095D5D00AF600DB18CB2C04B3EDD03CC744A2888AE40CAA232946C5E7E1,
    )
    q = (
        0x24AA2B2F08F0A91260805272DC51051C6E47AD4FA403B02B4510B647AE3D1770BAC0326A805BBEFD48056C8C121BDB8,
        0x13E02B6052719F607DACD3A088274F65596BD0D09920B61AB5DA61BBDC7F5049334CF11213945D57E5AC7D055D042B7E,
        0xCE5D527727D6E118CC9CDC6DA2E351AADFD9BAA8CBDD3A76D429A695160D12C923AC9CC3BACA289E193548608B82801,
        0x606C4A02EA734CC32ACD2B02BC28B99CB3E287E85A763AF267492AB572E99AB3F370D275CEC1DA1AAA9075FF05F79BE,
    )
    return Curve("bls12_381", "BLS12-381", 0x1B150, (x - 1) ** 2 * r // 3 + x, r, 48, 3, (p, q))


BN254 = _bn254(-(2**62 + 2**55 + 1))
BLS12_381 = _bls12_381(-0xD201000000010000)
CURVES = (BN254, BLS12_381)
