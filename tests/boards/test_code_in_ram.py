"""What IBI_CODE_IN_RAM gains and takes, in the emulators' misses and the firmware's heap.

They hold the tables in docs/reference/flash-cache.md to what they measure; `-s` prints the figures.
"""

import dataclasses
import re
import statistics
import subprocess

import pytest

from ibi_tools._build import firmware
from ibi_tools._build.profiles import find_board
from ibi_tools._build.system import require
from ibi_tools.bench import bench
from ibi_tools.keys import Key
from lib_ibi import frames
from support.checkout import ROOT, slow
from support.desk import desk
from support.keys import Party, constant
from support.repl import PICO2

PAGE = ROOT / "docs/reference/flash-cache.md"
# Any change to an image moves its code, and so changes which lines meet in a set.
LAYOUT = {"rel": 0.2, "abs": 300}
WHOLE_RUN = """
import asyncio, gc, ibi_agent, sys, time
from machine import mem32
agent = ibi_agent.Agent()
agent.poll()
proving = agent._responder._prover._proving
def respond_and_end(nonces, challenge, respond=proving.respond):
    agent._stream.ended = 'done'
    return respond(nonces, challenge)
proving.respond = respond_and_end
def misses(work):
    agent._stream.ended = agent.ended = None
    sys.stdin.buffer.read(1)
    time.sleep_ms(50)
    gc.collect()
    mem32[0x1400000C] = mem32[0x14000010] = 0
    work()
    print('missed', -mem32[0x1400000C] + mem32[0x14000010])
"""


@pytest.fixture(params=["in RAM", *slow("in flash")])
def in_ram(request, monkeypatch):
    """Our images, and the same without the option."""

    def without(name):
        board = find_board(name)
        options = [each for each in board.build.options if each != "-DIBI_CODE_IN_RAM=1"]
        return dataclasses.replace(board, build=dataclasses.replace(board.build, options=options))

    if request.param == "in flash":
        monkeypatch.setattr(firmware, "find_board", without)
    return request.param == "in RAM"


def stated(what, in_ram, measured):
    print(f"\n{what}: {measured:,}")
    row = rf"^\| {re.escape(what)} \| ([\d,]+) \| ([\d,]+) \|"
    [figures] = re.findall(row, PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    return int(figures[in_ram].replace(",", ""))


def misses_in_a_run(pico, work, requests):
    """All three requests wait in the input buffer, as they do for the run's cycles."""
    pico.repl.start(f"misses({work})")
    pico.port.write(b" " + requests)
    replies, _, misses = pico.repl.finish().rpartition("missed")
    assert [reply[1] for reply in frames.Reader().feed(replies.encode())] == [0x81, 0x82, 0x83]
    return int(misses)


def test_the_picos_whole_run_misses_under_5000_times(in_ram):
    party = Party("rs-compact")
    verifier = party.verifier(random=constant)
    lock = verifier.lock()
    payloads = b"", lock, verifier.challenge(party.prover().commit(lock))
    kinds = frames.HELLO, frames.LOCK, frames.CHALLENGE
    requests = b"".join(map(frames.encode, kinds, [bytes(8)] * 3, payloads))
    with desk("pico") as pico:
        pico.provision(Key(party.scheme, party.mpk, party.identity, party.usk))
        pico.repl.enter()
        pico.repl.run(WHOLE_RUN)
        for entry, work in (("run", "agent.run"), ("serve", "lambda: asyncio.run(agent.serve())")):
            misses = statistics.median(misses_in_a_run(pico, work, requests) for _ in range(3))
            what = f"`pico`: the agent's whole `rs-compact` run in `{entry}()`"
            assert stated(what, in_ram, misses) == pytest.approx(misses, **LAYOUT)
            assert (misses < 5000) == in_ram


@pytest.mark.parametrize("board", slow("pico", *PICO2))
def test_a_pairing_misses_under_20000_times(board, in_ram):
    figures = bench(board, only=["prove/rs-compact", "pairing_bls12_381"], runs=1)["operations"]
    misses = {name: each["flash_misses"] for name, each in figures.items()}
    pinned = {name: stated(f"`{board}`: `{name}`", in_ram, each) for name, each in misses.items()}
    assert pinned == pytest.approx(misses, **LAYOUT)
    if board == "pico":  # whose looped kernels fit the cache, wherever they are linked
        assert misses["pairing_bls12_381"] < 5000
    elif in_ram:
        assert misses["pairing_bls12_381"] < 20_000


@pytest.mark.parametrize("board", ["pico", *slow(*PICO2)])
def test_a_program_keeps_most_of_the_ram(board, in_ram):
    with desk(board) as running:
        running.repl.enter()
        running.repl.run("import gc")
        heap = running.value("gc.mem_free() + gc.mem_alloc()")
    assert stated(f"`{board}`", in_ram, heap) == pytest.approx(heap, abs=1500)
    assert heap > 0.75 * (264 if board == "pico" else 520) * 1024


@pytest.mark.parametrize(
    ("platform", "script", "cause"),
    [
        ("", "", "is for the rp2 port"),
        ("rp2040", "", "needs the rp2 port's linker script"),
        ("rp2040", "other.ld", "does not know the layout"),
    ],
)
def test_a_build_that_cannot_use_the_option_is_told_so(tmp_path, platform, script, cause):
    require("cmake", "ninja-build")
    (tmp_path / "other.ld").write_text("SECTIONS { .text : { *(.text*) } > FLASH }")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(other NONE)\n"
        f"set(PICO_PLATFORM {platform})\n"
        "set(MICROPY_TARGET firmware)\nadd_custom_target(firmware)\n"
        f"set_property(TARGET firmware PROPERTY PICO_TARGET_LINKER_SCRIPT {script})\n"
        f"include({ROOT}/native_modules/common/in_ram.cmake)\n"
    )
    command = ["cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode and cause in " ".join(done.stderr.split())
