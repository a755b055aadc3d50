"""tests/data/ibi.json on a board's own arithmetic."""

from pathlib import Path

from support import ibi_vectors
from support.keys import VECTORS


def load_vector_checks(board):
    board.repl.enter()
    board.repl.run(Path(ibi_vectors.__file__).read_text())


def check_vectors(board, name, honest_runs=None):
    vectors = VECTORS["schemes"][name]
    cases = vectors["honest"][:honest_runs]
    for case in reversed(cases):  # the refusals are changes to the first
        board.repl.run(f"name, case = {name!r}, {case!r}")
        assert board.value("honest(name, case)") == []
    assert board.value("verifier_outcome(name, case, {})") == "accepted"
    assert board.value("prover_outcome(name, case, case['challenge'])") == "accepted"
    for what, changes in vectors["verifier_rejects"].items():
        assert board.value(f"verifier_outcome(name, case, {changes!r})") == "rejected", what
    for what, challenge in vectors["prover_refuses"].items():
        assert board.value(f"prover_outcome(name, case, {challenge!r})") == "rejected", what
