"""The routines under the byte-level interface, on all that field.h and scalar.h allow them."""

from itertools import product

import pytest

from ibi_tools.lab._reference import L, P, decode, encode
from support import operands

FORMULAS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
}
# Which buffer is the output, the first operand and the second.
ALIASINGS = ("rab", "aab", "bab", "rab", "raa", "aaa")


def pairs(random, total, formula):
    yield from (("rab", a, b) for a, b in product(operands.FIELD_EDGES, repeat=2))
    for index in range(total):
        a, b = operands.structured(random), operands.structured(random)
        if formula is FORMULAS["mul"] and index % 5 == 0 and a % P:
            # A structured product is what makes the reduction's last carries run far.
            b = b * pow(a, -1, P) % P + random.choice((0, P))
        aliasing = ALIASINGS[index % len(ALIASINGS)]
        yield aliasing, a, b if "b" in aliasing else a


def buffers(aliasing, a, b):
    named = {"r": bytes(32), "s": bytes(32), "a": encode(a), "b": encode(b)}
    # An input that is not also an output stays read-only.
    named |= {name: bytearray(named[name]) for name in aliasing[:-2]}
    return [named[name] for name in aliasing]


@pytest.mark.parametrize("name", FORMULAS)
def test_field_kernel_takes_any_operands_and_aliasing(backend, random, cheap, name):
    for aliasing, a, b in pairs(random, cheap, FORMULAS[name]):
        arguments = buffers(aliasing, a, b)
        backend.call(f"bench_fe_{name}", *arguments)
        assert decode(arguments[0]) % P == FORMULAS[name](a, b) % P, (aliasing, hex(a), hex(b))


def test_sum_and_difference_together(backend, random, cheap):
    for aliasing, a, b in pairs(random, cheap, None):
        total, difference, *inputs = buffers(f"s{aliasing}", a, b)
        backend.call("bench_fe_add_sub", total, difference, *inputs)
        assert decode(total) % P == (a + b) % P, (aliasing, hex(a), hex(b))
        assert decode(difference) % P == (a - b) % P, (aliasing, hex(a), hex(b))


def square_root(number):
    """A value whose square is the number times a fourth root of one: half the time, ±1."""
    return pow(number, (P + 3) // 8, P)


@pytest.mark.parametrize(
    ("function", "is_right", "share"),
    [
        ("bench_fe_sqr", lambda a, r: (r - a * a) % P == 0, 1),
        ("r255_fe_reduce", lambda a, r: r == a % P, 1),
        ("r255_fe_negate", lambda a, r: (r + a) % P == 0, 10),
        ("bench_fe_invert", lambda a, r: a * r % P == 1 or a % P == r % P == 0, 20),
    ],
    ids=["sqr", "reduce", "negate", "invert"],
)
def test_unary_kernel_takes_any_operand_and_aliasing(
    backend, random, cheap, function, is_right, share
):
    cases = [*operands.FIELD_EDGES, *(operands.structured(random) for _ in range(cheap // share))]
    if function == "bench_fe_sqr":
        cases += [square_root(operands.structured(random)) for _ in range(cheap // 5)]
    for index, a in enumerate(cases):
        out = bytearray(encode(a)) if index % 2 else bytearray(32)
        backend.call(function, out, out if index % 2 else encode(a))
        assert is_right(a, decode(out)), hex(a)


def test_scalar_multiply_add_takes_wide_operands_and_aliasing(backend, random, cheap):
    cases = list(product((0, L, 2**256 - 1), (0, 1, 2**252 - 1, L - 1), (0, L, 2**256 - 1)))
    for _ in range(cheap // 2):
        cases.append(
            (operands.structured(random), operands.scalar(random), operands.structured(random))
        )
    for index, (a, b, c) in enumerate(cases):
        *inputs, _ = choices = [bytearray(encode(number)) for number in (a, b, c, 0)]
        out = choices[index % 4]
        backend.call("r255_sc_mul_add", out, *inputs)
        assert decode(out) == (a * b + c) % L, (index % 4, hex(a), hex(b), hex(c))


def test_scalar_halving_is_exact(backend, random, cheap):
    for a in [*operands.SCALAR_EDGES, *(operands.scalar(random) for _ in range(cheap // 10))]:
        out = bytearray(encode(a))
        backend.call("r255_sc_half", out, out)
        assert decode(out) == a * pow(2, -1, L) % L, hex(a)
