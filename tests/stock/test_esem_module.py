"""esem.mpy on plain MicroPython for every architecture, and what its binding refuses."""

import platform

import pytest

from ibi_tools.build import build_module
from ibi_tools.emulate import emulate
from lib_ibi import _esem_sodium as twin
from support.checkout import slow
from support.repl import TARGETS, Repl

BOARDS = [board for board in TARGETS if board != "virtual"]
SIGN = """
def arguments(tag):
    keys = [bytes([i]) * 32 for i in range(3 if tag == 10 else 6)]
    return [tag, b"\\3" * 32, b"k" * 32, b"i" * 32, b"f" * 16, keys]
signatures = []
for tag in (8, 9, 10):
    state = esem.new(*arguments(tag))
    for size in (0, 49, 131):
        signatures.append(esem.sign(state, memoryview(bytes(range(size + 1)))[1:]))
"""
ATTEMPT = """
def new(at, value):
    changed = arguments(10)
    changed[at] = value
    return esem.new(*changed)
def attempt(call):
    try: call()
    except (TypeError, ValueError) as error: return type(error).__name__
"""
REFUSED = {
    "ValueError": [
        *("new(0, 7)", "new(0, 11)", "new(0, 8)", "new(1, b'\\xff' * 32)", "new(2, bytes(31))"),
        *("new(4, bytes(32))", "new(5, [])", "new(5, [bytes(33)] * 3)"),
        *("esem.sign(bytearray(), b'')", "esem.sign(bytearray(len(state)), b'')"),
        *("esem.sign(state[:-4], b'')", "esem.sign(state + b'1234', b'')"),
        "esem.sign(bytearray(b'\\x09' + state[1:]), b'')",
        "esem.sign(memoryview(bytearray(b'x' + state))[1:], b'')",
    ],
    "TypeError": [
        *("new(0, '8')", "new(2, 'k' * 32)", "new(4, 'f' * 16)", "new(5, ['a' * 32] * 3)"),
        *("new(5, None)", "esem.sign(state, 'text')", "esem.sign(state, 5)", "esem.sign(state)"),
        *("esem.sign(bytes(state), b'')", "esem.sign('a' * len(state), b'')"),
    ],
}


@pytest.mark.parametrize("board", ["virtual"] * (platform.machine() == "x86_64") + slow(*BOARDS))
def test_the_loadable_module_signs_as_the_twin_and_refuses_bad_arguments(board):
    module, expected = build_module(TARGETS[board][0], module="esem"), {"esem": twin}
    assert module.stat().st_size <= 12 * 1024
    exec(SIGN, expected)
    with emulate(board, stock=True) as running, Repl(running.port) as repl:
        repl.raw()
        repl.transport.fs_writefile(module.name, module.read_bytes(), chunk_size=2048)
        repl.run(f"import esem{SIGN}{ATTEMPT}")
        assert repl.value("signatures") == expected["signatures"]
        for error, calls in REFUSED.items():
            answers = repl.value(f"[{', '.join(f'attempt(lambda: {call})' for call in calls)}]")
            assert dict(zip(calls, answers, strict=True)) == dict.fromkeys(calls, error)
