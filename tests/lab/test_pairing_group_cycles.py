"""The rows of `ibi cycles` for G1 and G2."""

import hashlib
import sys

import pytest

from ibi_tools.lab import _pairing_groups, measure


@pytest.mark.parametrize("degree", [1, 2])
def test_known_digest_is_the_oracles(degree):
    answer = _pairing_groups.oracle(degree)
    assert hashlib.sha256(answer).hexdigest() == _pairing_groups.DIGESTS[degree]


def test_digest_stands_in_for_an_oracle_that_is_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "py_arkworks_bls12381", None)
    rows = measure("m33", operations=["g1_hash_bls12_381"], peers=False)["operations"]
    assert list(rows) == ["g1_hash_bls12_381"]


@pytest.mark.slow
@pytest.mark.parametrize("core", ["m0plus", "m33"])
def test_every_row_is_right_and_beats_blst(core):
    rows = measure(core, operations=_pairing_groups.OPERATIONS)["operations"]
    compared = {name: row for name, row in rows.items() if name.endswith("bls12_381")}
    assert len(compared) == 6
    for name, row in compared.items():
        assert row["cycles"] < row["peer_cycles"], name
