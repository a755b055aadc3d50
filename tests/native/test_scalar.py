"""Arithmetic modulo L against Python's integers, on every build."""

import operator
from itertools import product

import pytest

from ibi_tools.lab._reference import L, decode, encode
from support import operands


@pytest.mark.parametrize("name", ["add", "sub"])
def test_sum_and_difference_are_exact(compute, random, cheap, name):
    pairs = list(product(operands.SCALAR_EDGES[:8], repeat=2))
    pairs += [(operands.scalar(random), operands.scalar(random)) for _ in range(cheap)]
    for a, b in pairs:
        result = compute(f"scalar_{name}", encode(a), encode(b))
        assert decode(result) == getattr(operator, name)(a, b) % L, (hex(a), hex(b))


def test_multiply_add_is_exact(compute, random, cheap):
    cases = list(product(operands.SCALAR_EDGES[:5], repeat=3))
    for index in range(cheap):
        a, b, c = (operands.scalar(random) for _ in range(3))
        # Half aim at a structured result, which is where the last correction is decided.
        cases.append((a, b, (c - a * b) % L if index % 2 else c))
    for a, b, c in cases:
        result = compute("scalar_mul_add", encode(a), encode(b), encode(c))
        assert decode(result) == (a * b + c) % L, (hex(a), hex(b), hex(c))


def test_wide_reduction_is_exact(compute, random, cheap):
    cases = [0, L - 1, L, L + 1, 2**256 - 1, 2**256, L * L, 2**512 - 1, 2**512 // L * L]
    for index in range(cheap):
        wide = operands.structured(random, 512)
        near_multiple = (
            wide // L * L + random.choice((-1, 0, 1, operands.scalar(random)))
        ) % 2**512
        cases.append(near_multiple if index % 2 else wide)
    for wide in cases:
        assert decode(compute("scalar_reduce", encode(wide, 64))) == wide % L, hex(wide)


def test_only_scalars_below_the_order_are_canonical(backend, random, cheap):
    cases = [0, L - 1, L, 2**256 - 1, *(L ^ 1 << bit for bit in range(256))]
    for s in [*cases, *(operands.structured(random) for _ in range(cheap // 10))]:
        assert backend.call("r255_scalar_is_canonical", encode(s)) & 0xFF == (s < L), hex(s)
