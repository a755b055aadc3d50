"""Time the native module's operations as MicroPython calls them, on an emulated board."""

import ast
import random
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from ibi_tools._repl import Repl
from ibi_tools.boards import all_boards, find_board
from ibi_tools.emulate import emulate
from ibi_tools.errors import InputError, LinkError
from ibi_tools.port import Port
from lib_ibi._group import group

__all__ = ["bench"]

_MAX_RUNS = 1000
_TIMEOUT_SECONDS = 120


class _Operation(NamedTuple):
    function: str  # of the module ristretto255
    arguments: Callable[[random.Random], tuple[object, ...]]


class _Counter(NamedTuple):
    """Code for the board. `elapsed` takes the readings `a` and `b`, which are `us` apart."""

    method: str
    setup: str
    read: str
    elapsed: str


def _scalar(source: random.Random) -> bytes:
    return group.scalar_reduce(source.randbytes(64))


_OPERATIONS = {
    "base_mult": _Operation("base_mult", lambda source: (_scalar(source),)),
}

# Keyed by `counter` in board.toml.
_COUNTERS = {
    # SysTick counts down in 24 bits. The microsecond timer tells how often it wrapped.
    "systick": _Counter(
        "model",
        "from machine import freq, mem32\nmem32[0xE000E014] = 0xFFFFFF\nmem32[0xE000E010] = 5",
        "mem32[0xE000E018]",
        "a - b + ((us * freq() // 1000000 - (a - b) + (1 << 23)) >> 24 << 24)",
    ),
    "instructions": _Counter("instructions", "", "time.ticks_cpu()", "time.ticks_diff(b, a)"),
}

_TIMER = """\
def {name}(f, {parameters}):
    gc.collect()
    us = time.ticks_us()
    a = {counter.read}
    result = {call}
    b = {counter.read}
    us = time.ticks_diff(time.ticks_us(), us)
    return {counter.elapsed}, result
"""


def bench(board: str, *, runs: int = 3) -> dict[str, Any]:
    """The document that `ibi bench --json` prints. Inputs are seeded, and results are checked."""
    spec = find_board(board)
    if not (spec.emulator and spec.counter):
        names = ", ".join(b.name for b in all_boards() if b.emulator and b.counter)
        raise InputError(f"{spec.name} has no emulated counter. Choose one of: {names}.")
    if not 1 <= runs <= _MAX_RUNS:
        raise InputError(f"Cannot make {runs} runs. Choose from 1 to {_MAX_RUNS}.")
    counter = _COUNTERS[spec.counter]
    with emulate(board) as running, Port(running.port) as port:
        repl = Repl(port, _TIMEOUT_SECONDS)
        repl.enter()
        return {
            "board": spec.name,
            "emulated": True,
            "clock_hz": spec.clock_hz,
            "backend": repl.run("from ristretto255 import BACKEND; print(BACKEND)").strip(),
            "operations": {
                name: _measure(repl, counter, operation, runs)
                for name, operation in _OPERATIONS.items()
            },
        }


def _measure(repl: Repl, counter: _Counter, operation: _Operation, runs: int) -> dict[str, Any]:
    source = random.Random(0)
    definition = f"from ristretto255 import {operation.function} as operation"
    samples = []
    for _ in range(runs):
        arguments = operation.arguments(source)
        count, result = _time(repl, counter, definition, arguments)
        if result != getattr(group, operation.function)(*arguments):
            raise LinkError(f"The board's {operation.function} disagrees with libsodium.")
        samples.append(count)
    return {"cycles": statistics.median_low(samples), "samples": samples, "method": counter.method}


def _time(
    repl: Repl, counter: _Counter, definition: str, arguments: tuple[object, ...]
) -> tuple[int, object]:
    """Call the `operation` that `definition` makes: its count, less the counter's, and result."""
    # What it costs to allocate a result depends on the heap, so each call starts from a fresh one.
    repl.enter()
    repl.run(f"import gc, time\n{counter.setup}\n{definition}")
    parameters = ", ".join(f"x{i}" for i in range(len(arguments)))
    timers = {"empty": "f", "timed": f"f({parameters})"}
    code = "".join(
        _TIMER.format(name=name, parameters=parameters, call=call, counter=counter)
        for name, call in timers.items()
    )
    # The first pass fills the interpreter's cache of names.
    code += f"""\
call = operation, {", ".join(map(repr, arguments))}
empty(*call)
overhead = empty(*call)[0]
count, result = timed(*call)
print(repr((count - overhead, result)))
"""
    count, result = ast.literal_eval(repl.run(code))
    return count, result
