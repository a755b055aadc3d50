import json
import subprocess
import sys
from pathlib import Path

import pytest

from ibi_tools import bench
from ibi_tools._repl import Repl
from ibi_tools.boards import find_board
from ibi_tools.emulate import emulate
from ibi_tools.errors import InputError
from ibi_tools.port import Port

SPIN = """
@micropython.asm_thumb
def operation(r0):
    label(again)
    sub(r0, 1)
    bne(again)
"""
SPIN_RV32 = """
@micropython.asm_rv32
def operation(a0):
    label(again)
    addi(a0, a0, -1)
    bne(a0, zero, again)
"""


@pytest.mark.parametrize(
    ("board", "method", "bound"),
    [("pico", "model", 1_500_000), ("qemu-m33", "instructions", 230_000)],
)
def test_base_mult_from_micropython_is_within_its_bound(board, method, bound):
    ibi = Path(sys.executable).with_name("ibi")
    report = json.loads(subprocess.check_output([ibi, "bench", "--board", board, "--json"]))
    figures = report["operations"]["base_mult"]
    assert (report["emulated"], figures["method"]) == (True, method)
    assert figures["cycles"] == sorted(figures["samples"])[1]
    assert bound / 20 < min(figures["samples"]) <= max(figures["samples"]) <= bound


@pytest.mark.parametrize(
    ("board", "spin", "per_turn"),
    [("pico", SPIN, 3), ("qemu-m33", SPIN, 2), ("qemu-rv32", SPIN_RV32, 2)],
    ids=["pico", "qemu-m33", "qemu-rv32"],
)
def test_the_counter_agrees_with_a_loop_of_known_length(board, spin, per_turn):
    counter = bench._COUNTERS[find_board(board).counter]
    with emulate(board) as running, Port(running.port) as port:
        repl = Repl(port, 120)
        for turns in (1000, 6_000_000):  # the second wraps SysTick
            count, _ = bench._time(repl, counter, spin, (turns,))
            assert 0 < count - per_turn * turns < 1000  # the call itself


@pytest.mark.parametrize(
    ("board", "runs", "cause"),
    [("virtual", 3, "no emulated counter"), ("pico", 0, "1 to 1000"), ("pico", 1001, "1 to 1000")],
)
def test_a_wrong_call_is_refused(board, runs, cause):
    with pytest.raises(InputError, match=cause):
        bench.bench(board, runs=runs)
