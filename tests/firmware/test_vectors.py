"""tests/data/ibi.json on each board's own arithmetic."""

from pathlib import Path

import pytest

from support import ibi_vectors
from support.desk import desk
from support.keys import ALL, VECTORS
from support.repl import EMULATED

pytestmark = pytest.mark.parametrize("board", EMULATED, scope="module")


@pytest.fixture(scope="module")
def on_board(board):
    with desk(board) as running:
        running.repl.enter()
        running.repl.run(Path(ibi_vectors.__file__).read_text())
        yield running


@pytest.mark.parametrize("name", ALL)
def test_the_vectors_match_byte_for_byte_refusals_included(board, on_board, name, count):
    vectors = VECTORS["schemes"][name]
    cases = vectors["honest"][: count(1, None) if board == "pico" else None]  # a slow emulator
    for case in reversed(cases):  # the refusals are changes to the first
        on_board.repl.run(f"name, case = {name!r}, {case!r}")
        assert on_board.value("honest(name, case)") == []
    assert on_board.value("verifier_outcome(name, case, {})") == "accepted"
    assert on_board.value("prover_outcome(name, case, case['challenge'])") == "accepted"
    for what, changes in vectors["verifier_rejects"].items():
        assert on_board.value(f"verifier_outcome(name, case, {changes!r})") == "rejected", what
    for what, challenge in vectors["prover_refuses"].items():
        assert on_board.value(f"prover_outcome(name, case, {challenge!r})") == "rejected", what


def test_names_that_micropython_would_decode_are_still_refused(on_board):
    for name in (b"\xc0\x8a", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc2\x85", b"a\x7f", b""):
        call = f"_outcome(lib_ibi.parse_identity, {bytes(12) + name!r})"
        assert on_board.value(call) == "rejected", name
    round_trip = "lib_ibi.parse_identity(lib_ibi.pack_identity('\\u6e29', 2**32 - 1, 2**64 - 1))"
    assert on_board.value(round_trip) == ("温", 2**32 - 1, 2**64 - 1)
