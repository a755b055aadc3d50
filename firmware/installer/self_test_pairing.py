"""A pairing with a known answer. The same text runs on CPython, where arkworks gives it."""

import binascii

from lib_ibi._group import group
from lib_ibi._pairing import pairing


def self_test() -> str:
    s = pairing.scalar_reduce(bytes(range(64)))
    p, q = (
        pairing.decode(which, pairing.encode(pairing.mult(s, pairing.hash_to(which, b"m", b"d"))))
        for which in (pairing.G1, pairing.G2)
    )
    return binascii.hexlify(group.sha512(pairing.encode(pairing.pair((p,), (q,))))[:32]).decode()
