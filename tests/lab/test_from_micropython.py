"""The module as users get it: its size, and its speed when MicroPython calls it."""

import re

import pytest

from ibi_tools._build.architectures import ARCHITECTURES
from ibi_tools.bench import bench
from ibi_tools.build import build_module
from ibi_tools.emulate import emulate
from ibi_tools.port import Port
from support.checkout import ROOT
from support.repl import Repl as Console
from support.repl import raw_repl

DIVE = """
import ristretto255 as r
s = b"\\1" + bytes(31)
def dive(call):
    try:
        call()
    except RuntimeError as error:
        return str(error)
    return dive(call)
"""


@pytest.mark.parametrize(("small", "limit"), [(False, 50 * 1024), (True, 28 * 1024)])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_loadable_module_fits_its_limit(architecture, small, limit):
    assert build_module(architecture, small=small).stat().st_size <= limit


@pytest.mark.parametrize("module", ["esem", "symmetric", "pairing"])
def test_an_optional_module_is_no_larger_than_stated(module):
    page = (ROOT / "docs/reference/speed.md").read_text(encoding="utf-8")
    [stated] = re.findall(rf"`{module}\.mpy` (?:is )?at most (\d+) KB", page)
    sizes = [build_module(each, module=module).stat().st_size for each in ARCHITECTURES]
    assert max(sizes) <= int(stated) * 1024


@pytest.mark.parametrize("loadable", [False, True], ids=["built-in", "loadable"])
def test_a_call_from_micropython_is_within_5_percent_of_the_model(reports, loadable):
    model = reports.default["m0plus"]["operations"]["base_mult"]["cycles"]
    with emulate("pico", stock=loadable) as running:
        if loadable:
            with Console(running.port) as console:
                console.raw()
                module = build_module("armv6m")
                console.transport.fs_writefile(module.name, module.read_bytes(), chunk_size=4096)
        with Port(running.port) as port:
            result = bench(port=port, only="base_mult", runs=1)
    measured = result["operations"]["base_mult"]["cycles"]
    print(measured, "cycles from MicroPython;", model, "in the model")
    assert measured == pytest.approx(model, rel=0.05)


def test_a_call_that_would_overflow_the_stack_raises_instead():
    with raw_repl("pico") as repl:
        repl.run(DIVE)
        for call in ("r.mult(s, r.G)", "r.base_mult(s)", "r.hs(b'x')", "r.point_is_valid(r.G)"):
            assert "too little stack" in repl.value(f"dive(lambda: {call})"), call
        assert repl.value("r.base_mult(s) == r.G")
