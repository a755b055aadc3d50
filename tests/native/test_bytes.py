"""Hashing, comparing and wiping, and what r255.h promises of every buffer."""

import hashlib
from itertools import pairwise

import pytest

from ibi_tools.lab._reference import L, decode, encode
from support.secret_calls import SECRET_CALLS, secret_arguments


def test_sha512_agrees_with_hashlib_however_the_message_is_cut(compute, random, cheap):
    sizes = [0, 1, 111, 112, 113, 127, 128, 129, 239, 240, 256, 8192 + 5]
    for size in [*sizes, *(index % 400 for index in range(cheap // 20))]:
        message = random.choice((random.randbytes(size), b"\xff" * size))
        cuts = sorted(random.randint(0, size) for _ in range(random.randrange(5)))
        parts = [message[start:end] for start, end in pairwise([0, *cuts, size])]
        spans = [word for part in parts for word in (part, len(part))], len(parts)
        digest, misalign = hashlib.sha512(message).digest(), random.randrange(4)
        assert compute("sha512", *spans, size=64, misalign=misalign) == digest, (size, cuts)
        assert compute("sha512_half", *spans) == digest[:32], (size, cuts)
        assert compute("sha512_scalar", *spans) == encode(decode(digest) % L), (size, cuts)


def test_sha512_of_no_parts_is_that_of_nothing(compute):
    assert compute("sha512", None, 0, size=64) == hashlib.sha512().digest()


@pytest.mark.parametrize("size", [0, 1, 7, 32])
def test_equal_notices_any_one_bit(backend, random, size):
    a = random.randbytes(size)
    assert backend.call("r255_equal", a, bytearray(a), size) & 0xFF == 1
    for bit in range(8 * size):
        b = encode(decode(a) ^ 1 << bit, size)
        assert backend.call("r255_equal", a, b, size, misalign=bit % 4) & 0xFF == 0


def test_wipe_clears_exactly_what_it_is_told_to(backend):
    for size in range(70):
        for misalign in range(4):
            buffer = bytearray(b"\xff" * (size + 8))
            backend.call("r255_wipe", buffer, size, misalign=misalign)
            assert buffer == bytes(size) + b"\xff" * 8


@pytest.mark.parametrize("case", [case for case, call in SECRET_CALLS.items() if call.out])
def test_buffers_may_be_unaligned_and_the_output_may_be_an_input(backend, random, count, case):
    call = SECRET_CALLS[case]
    _, *inputs = secret_arguments(call, random, 9, wrap=bytes)[-1]
    expected = bytearray(call.out)
    backend.call(call.function, expected, *inputs)
    places = [place for place, word in enumerate(inputs) if isinstance(word, bytes)]
    for place in places or [None]:
        for misalign in count([random.randint(1, 3)], range(4)):
            arguments, out = list(inputs), bytearray(call.out)
            if place is not None:
                out = arguments[place] = bytearray(inputs[place])
            backend.call(call.function, out, *arguments, misalign=misalign)
            assert out[: call.out] == expected, (place, misalign)
