"""What the paper states. No figure of ours is computed from these, unless its label says so."""

from typing import NamedTuple

CITATION = (
    "Chia, Chin and Yip, “Evaluating Pairing-Free Identity-Based Identification Using "
    "Curve25519”, ACeS 2020"
)
SCHEMES = ("schnorr", "tight", "twin", "rs-schnorr", "rs-twin")
ELEMENT_BITS, SCALAR_BITS = 3072, 256


class Parts(NamedTuple):
    elements: int
    scalars: int

    def bits(self, element_bits: int) -> int:
        return self.elements * element_bits + self.scalars * SCALAR_BITS

    def __str__(self) -> str:
        return " + ".join(f"{n} {name}" for n, name in zip(self, ("G", "Zp"), strict=True) if n)


def _column(*parts: tuple[int, int]) -> dict[str, Parts]:
    return dict(zip(SCHEMES, (Parts(*pair) for pair in parts), strict=True))


# Its Tables 4 and 7.
PLAIN_USK = _column((0, 2), (0, 2), (0, 3), (0, 2), (0, 3))
PARTS = {
    "mpk": _column((2, 0), (4, 0), (3, 0), (3, 0), (4, 0)),
    "bandwidth": _column((2, 2), (3, 2), (2, 3), (3, 3), (3, 4)),
    "usk": _column((1, 1), (2, 1), (1, 2), (1, 1), (1, 2)),
}
# Its Tables 5, 6 and 8: the averages as printed, 3072-bit first, and the saving in its text.
AVERAGES = {"mpk": (9831, 820), "bandwidth": (8704, 1382), "usk": (4044, 665)}
SAVINGS = {"mpk": 91.66, "bandwidth": 84.12, "usk": 83.56}


class Runtime(NamedTuple):
    figure: int
    speedup: float
    axis_ms: float  # where the figure's axis ends; the bars have no printed values


RUNTIMES = {
    "setup": Runtime(3, 73, 8),
    "extract": Runtime(4, 3.47, 0.6),
    "identification": Runtime(5, 1.48, 0.6),
}
