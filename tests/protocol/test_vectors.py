import pytest

from lib_ibi import SCHEMES
from lib_ibi._group import group
from support import ibi_vectors
from support.keys import ALL, VECTORS


def test_vectors_cover_every_scheme_and_both_generators():
    assert set(VECTORS["schemes"]) == set(SCHEMES) - {"bls"} == set(ALL)
    assert (group.H.hex(), group.J.hex()) == (VECTORS["H"], VECTORS["J"])


@pytest.mark.parametrize("name", ALL)
def test_honest_runs_match_byte_for_byte(name):
    cases = VECTORS["schemes"][name]["honest"]
    assert [ibi_vectors.honest(name, case) for case in cases] == [[]] * 6


@pytest.mark.parametrize("name", ALL)
def test_every_forgery_and_bad_opening_is_refused(name):
    vectors = VECTORS["schemes"][name]
    case = vectors["honest"][0]
    assert ibi_vectors.verifier_outcome(name, case, {}) == "accepted"
    assert ibi_vectors.prover_outcome(name, case, case["challenge"]) == "accepted"
    for what, changes in vectors["verifier_rejects"].items():
        assert ibi_vectors.verifier_outcome(name, case, changes) == "rejected", what
    for what, challenge in vectors["prover_refuses"].items():
        assert ibi_vectors.prover_outcome(name, case, challenge) == "rejected", what
