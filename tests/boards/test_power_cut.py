"""Cutting the emulated Pico's power in the midst of a flash operation."""

import shutil

import pytest

from ibi_tools.emulate import emulate
from ibi_tools.errors import InputError
from support.repl import Repl

SECTOR = slice(0x200000 - 4096, 0x200000)  # the filesystem's last block
PREPARE = "import rp2; flash = rp2.Flash(); last = flash.ioctl(4, 0) - 1\n"
PROGRAM = "flash.writeblocks(last, bytes(256), 0)\n"
ERASE = "flash.ioctl(6, last)\n"


@pytest.fixture(scope="module")
def formatted(tmp_path_factory):
    state = tmp_path_factory.mktemp("formatted")
    with emulate("pico", state=state) as running:
        assert running.flash_operations() > 0
    return state


@pytest.mark.parametrize("cut", [1, 2, 3, 4])
def test_the_chosen_operation_is_left_half_done_and_no_later_one_starts(formatted, tmp_path, cut):
    state = shutil.copytree(formatted, tmp_path / "state")
    with emulate("pico", state=state, cut_power_at=cut) as running, Repl(running.port) as repl:
        repl.raw()
        repl.start(PREPARE + "import time; time.sleep_ms(200)\n" + (PROGRAM + ERASE) * 3)
        running.wait()
        assert running.flash_operations() == cut
    sector = (state / "flash.bin").read_bytes()[SECTOR]
    assert sector[:256] not in (bytes(256), b"\xff" * 256)
    assert sector[256:] == b"\xff" * 3840


def test_the_count_outlasts_a_reset(formatted, tmp_path):
    state = shutil.copytree(formatted, tmp_path / "state")
    with emulate("pico", state=state) as running, Repl(running.port) as repl:
        repl.raw()
        repl.write_file("main.py", b"import sys\nsys.stdin.read(1)\nprint('after', 'reset')")
        before = running.flash_operations()
        repl.start(PREPARE + PROGRAM + ERASE + "import machine; machine.reset()")
        repl.poke_until(b"after reset")
        assert running.flash_operations() == before + 2


@pytest.mark.parametrize(("board", "cut"), [("virtual", 1), ("pico", 0)])
def test_a_cut_that_could_never_come_is_refused(board, cut):
    with pytest.raises(InputError, match="only on: pico"), emulate(board, cut_power_at=cut):
        pass
