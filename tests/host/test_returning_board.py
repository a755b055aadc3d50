"""A board seen before costs less. `pytest --full -s` prints the times; no test depends on them."""

import ctypes
import os
import time
from collections import Counter

import pytest
from pysodium import crypto_core_ristretto255_scalar_reduce as reduce
from pysodium import sodium

from ibi_tools import _known
from ibi_tools.verify import _identify
from lib_ibi import Rejected, frames
from support.desk import Centre
from support.keys import ALL, Party
from support.line import honest

_FIXED, _VARIABLE, _ADD = _CALLS = (
    "crypto_scalarmult_ristretto255_base",
    "crypto_scalarmult_ristretto255",
    "crypto_core_ristretto255_add",
)


def _judge(ask, trust):
    return _identify(ask, "port", [trust], b"", None)


def test_the_second_visit_needs_one_product_of_each_kind_and_one_sum(centre, monkeypatch):
    board, trust, calls = honest(centre.issue("a")), centre.trust, Counter()
    for name in _CALLS:
        real = getattr(sodium, name)
        monkeypatch.setattr(sodium, name, lambda *a, n=name, f=real: calls.update([n]) or f(*a))

    def ask(kind, payload):
        before, reply = calls.copy(), board(kind, payload)
        calls.subtract(calls - before)  # the board's own
        return reply

    assert _judge(ask, trust) and calls == {_FIXED: 1, _VARIABLE: 2, _ADD: 2}
    calls.clear()
    assert _judge(ask, trust) and calls == {_FIXED: 1, _VARIABLE: 1, _ADD: 1}


def test_a_known_name_does_not_help_another_key(centre, tmp_path):
    key, other = centre.issue("a"), centre.issue("b")
    assert _judge(honest(key), centre.trust)
    assert _judge(honest(other, claim=key.identity), centre.trust).reason == "bad_proof"
    assert _judge(honest(key), centre.trust)


def test_only_proved_boards_are_kept_and_only_so_many(monkeypatch):
    monkeypatch.setattr(_known, "_idle", type(_known._idle)())
    monkeypatch.setattr(_known, "_LIMIT", 2)
    party = Party("rs-compact")

    def lend(context):
        return _known.lent_verifier(party.scheme, party.mpk, party.identity, context)

    with pytest.raises(Rejected), lend(b"impostor"):
        raise Rejected
    assert not _known._idle
    for context in (b"1", b"2", b"3"):
        with lend(context) as one, lend(context) as at_the_same_time:
            assert one is not at_the_same_time
    assert [key[3] for key in _known._idle] == [b"2", b"3"]


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ALL)
def test_time_beside_the_calls_that_libid2_makes(tmp_path, scheme):
    """From the board's hello to the verdict, less the time that the board takes."""
    centre = Centre.new(tmp_path / "kgc", scheme)
    board, trust, clock = honest(centre.issue("sensor-000017")), centre.trust, time.perf_counter
    fixed, variable, add = (getattr(sodium, name) for name in _CALLS)
    a, u, t, left, right = (ctypes.create_string_buffer(32) for _ in range(5))
    ours, theirs, waits = [], [], []

    def ask(kind, payload):
        start, reply = clock(), board(kind, payload)
        waits.append(clock() - start)
        return reply

    assert _judge(ask, trust)
    for _ in range(2000):
        x, c, y = (reduce(os.urandom(64)) for _ in "xcy")
        fixed(a, x), fixed(u, c), fixed(t, y)
        start = clock()
        fixed(left, y)
        variable(right, x, a), add(right, u, right), variable(a, c, right), add(right, t, a)
        theirs.append(clock() - start)
        waits.clear()
        start, verdict = clock(), _judge(ask, trust)
        ours.append(clock() - start - sum(waits))
        assert verdict and len(waits) == frames.CHALLENGE
    ours, theirs = (sorted(times)[len(times) // 2] for times in (ours, theirs))
    print(f"\n{scheme}: {ours * 1e6:.0f} µs, libid2's {theirs * 1e6:.0f} µs: {ours / theirs:.2f}")
