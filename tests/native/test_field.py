"""The field's byte-level functions against Python's integers, on every build."""

import operator
from itertools import islice, product

import pytest

from ibi_tools.lab._reference import P, decode, encode
from support import operands

SQRT_M1 = pow(2, (P - 1) // 4, P)


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_result_is_fully_reduced(compute, random, cheap, name):
    pairs = list(product(operands.FIELD_EDGES, repeat=2))
    pairs += [
        (operands.structured(random), operands.structured(random)) for _ in range(cheap // 10)
    ]
    for a, b in pairs:
        result = compute(f"field_{name}", encode(a), encode(b))
        assert decode(result) == getattr(operator, name)(a, b) % P, (hex(a), hex(b))


def test_inversion_survives_the_hardest_inputs_for_a_gcd(compute, random, cheap):
    hard = islice(operands.hard_to_invert(random), max(80, cheap // 8))
    for a in [*hard, *(operands.structured(random) for _ in range(cheap // 20))]:
        assert decode(compute("field_invert", encode(a))) == pow(a, P - 2, P), hex(a)


def test_square_root_of_a_ratio_meets_its_definition(backend, random, costly):
    for _ in range(2 * costly):
        u, v, out = operands.structured(random), operands.structured(random), bytearray(32)
        was_square = backend.call("r255_field_sqrt_ratio", out, encode(u), encode(v)) & 0xFF
        root, ratio = decode(out), u * pow(v, P - 2, P) % P
        is_square = u % P == 0 or pow(ratio, (P - 1) // 2, P) == 1
        assert was_square == is_square, (hex(u), hex(v))
        assert root < P and root % 2 == 0, (hex(u), hex(v))
        assert root**2 % P == (ratio if is_square else SQRT_M1 * ratio % P), (hex(u), hex(v))
