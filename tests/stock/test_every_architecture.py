"""The .mpy files that ship, on plain MicroPython for every architecture."""

import contextlib
import platform
from random import Random

import pytest

from ibi_tools._build import payload
from ibi_tools.lab._reference import G, H, J
from support import binding_cases, unix_port
from support.desk import desk
from support.keys import ALL
from support.on_board import check_vectors, load_vector_checks
from support.releases import code, in_force
from support.repl import TARGETS

CURRENT = "conda-forge"
BOARDS = {**TARGETS, CURRENT: TARGETS["virtual"]}


def pytest_generate_tests(metafunc):
    if "small" in metafunc.fixturenames:
        sizes = [False, True] if metafunc.config.getoption("--full") else [False]
        metafunc.parametrize("small", sizes, ids=["fast", "small"][: len(sizes)])


@contextlib.contextmanager
def stock(name, folder):
    if BOARDS[name][0] == "x64" and platform.machine() != "x86_64":
        pytest.skip("MicroPython's unix port loads native code only on x86-64")
    if name != CURRENT:
        with desk(name, stock=True) as board:
            yield board
    else:
        folder.mkdir()
        with unix_port.unix_desk(unix_port.required(), folder) as board:
            board.repl.enter()
            assert board.value("__import__('sys').implementation.version[:2]") == (1, 29)
            yield board


def check_every_function(board, small):
    """The .mpy has a linker of its own, and a wrong address in it can be silent."""
    board.repl.run(binding_cases.PRELUDE)
    assert board.value("(r.G, r.H, r.J)") == (G, H, J)
    random = Random(5)
    for name in binding_cases.FUNCTIONS:
        if small and name == "_shorten_vartime":  # of use only beside a comb
            assert not {name, "_comb_vartime"} & set(board.value("dir(r)"))
            continue
        calls = (binding_cases.case(random, name, mischief=0) for _ in range(20))
        call = next(call for call in calls if len(call.arguments) < 1500)
        assert board.value(f"attempt({name!r}, {call.arguments})") in call.allowed, call


def test_every_architecture_that_ships_is_run():
    assert {architecture for architecture, _ in BOARDS.values()} == set(payload.ARCHITECTURES)


@pytest.mark.parametrize("name", BOARDS)
def test_a_stock_board_is_provisioned_verified_and_matches_the_vectors(
    name, small, centre, tmp_path, count
):
    architecture, backend = BOARDS[name]
    with stock(name, tmp_path / "board") as board:
        done = board.provision(centre.issue("pump-01"), small=small or None)
        assert (done.code, done.backend, done.small) == ("installed", backend, small)
        assert board.verify(centre, expect="pump-01")
        assert in_force(board, code(architecture, small=small)) == 0
        check_every_function(board, small)
        load_vector_checks(board)
        # The Pico's emulator is slow, and tests/firmware runs the same code there, built in.
        for scheme in count(["rs-compact"], ALL) if name == "pico" else ALL:
            check_vectors(board, scheme, count(1, None))
