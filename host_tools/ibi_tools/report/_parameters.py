"""The baseline's group: a 256-bit prime-order subgroup of the integers modulo a 3072-bit prime.

Every number comes from `_stream`, so none was chosen. The two counters are the first that give
primes; the tests repeat that search.
"""

import hashlib

import gmpy2

Q_COUNTER = 294
P_COUNTER = 38


def _stream(label: str, bits: int) -> int:
    """A number of exactly this many bits."""
    drawn = hashlib.shake_256(f"ibi1/baseline/{label}".encode()).digest(bits // 8)
    return int.from_bytes(drawn, "big") | 1 << (bits - 1)


def q_candidate(counter: int) -> int:
    return _stream(f"q/{counter}", 256) | 1


def p_candidate(counter: int) -> int:
    """The nearest number at or below the stream's that is 0 modulo 2Q, plus 1."""
    x = _stream(f"p/{counter}", 3072)
    return x - x % (2 * Q) + 1


def generator(name: str) -> "gmpy2.mpz":
    """An element of order Q whose logarithm to any other nobody knows."""
    return gmpy2.powmod(_stream(f"generator/{name}", 3072), (P - 1) // Q, P)


Q = q_candidate(Q_COUNTER)
P = gmpy2.mpz(p_candidate(P_COUNTER))
