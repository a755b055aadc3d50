import csv
import re

import pytest

from ibi_tools._base.paths import program
from ibi_tools._provisioning.survey import survey
from ibi_tools.bench import _timing, bench
from ibi_tools.emulate import emulate
from ibi_tools.errors import InputError
from ibi_tools.port import Port
from ibi_tools.results import load_result
from support.checkout import ROOT
from support.cli import ibi
from support.desk import Centre, Desk, desk

PAGE = ROOT / "docs/reference/speed.md"


@pytest.mark.parametrize(
    ("board", "method", "bound"),
    [("pico", "model", 1_500_000), ("qemu-m33", "instructions", 230_000)],
)
def test_base_mult_is_within_its_bound_and_as_the_readme_states(board, method, bound):
    report = ibi("bench", "--board", board, "--only", "base_mult", "--json").json
    figures = report["operations"]["base_mult"]
    assert (report["emulated"], figures["method"]) == (True, method)
    assert figures["cycles"] == sorted(figures["samples"])[1] and figures["max"] <= bound
    row = re.search(rf"\| ([\d,]+) \w+[^|]*\| `ibi bench --board {board} ", PAGE.read_text())
    assert int(row[1].replace(",", "")) == pytest.approx(figures["cycles"], rel=0.02)


def test_every_kind_of_operation_runs_and_is_saved_both_ways(tmp_path, count):
    sizes = {"tight": 160, "rs-twin": 224, "schnorr": 128, "twin": 160, "rs-schnorr": 192}
    sizes = dict([*sizes.items(), ("rs-compact", 160)][: count(2, 6)])
    only = [f"--only={name}" for name in ("point_*", "double_mult", *(f"*/{s}" for s in sizes))]
    files = "--out", tmp_path / "r.json", "--out", tmp_path / "r.CSV"
    shown = ibi("bench", "--board", "qemu-m33", "--runs", 1, *only, *files).out
    figures = load_result(tmp_path / "r.json")["operations"]
    with open(tmp_path / "r.CSV", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {r["operation"]: int(r["cycles"]) for r in rows} == {
        name: each["cycles"] for name, each in figures.items()
    }
    assert {(r["emulator"], r["method"]) for r in rows} == {("QEMU", "instructions")}
    assert {r["flash_misses"] for r in rows} == {""} and "Misses" not in shown
    assert "emulated in QEMU" in shown and all(name in shown for name in figures)
    for name, size in sizes.items():
        steps = "prove", "prove-no-precomputation", "verify-again", "verify"
        prove, slower, again, verify = (figures[f"{step}/{name}"] for step in steps)
        assert prove["cycles"] < slower["cycles"] and again["cycles"] < verify["cycles"]
        assert prove["bytes"] == size < prove["wire_bytes"] and prove["round_trip_s"] > 0


def test_each_signature_matches_the_hosts_over_several_calls():
    figures = bench("qemu-m33", only=["*sign*"], runs=2)["operations"]
    assert [(name, each["bytes"]) for name, each in figures.items()] == [
        *((name, 48) for name in ("esem_sign", "sign/direct", "sign/esem", "sign/esem2")),
        *((name, 64) for name in ("sign/schnorr", "verify-signature/schnorr")),
    ]
    order = "esem_sign", "sign/direct", "sign/schnorr", "verify-signature/schnorr"
    assert sorted(order, key=lambda name: figures[name]["cycles"]) == list(order)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["pico", "qemu-m33", "qemu-rv32"])
def test_the_whole_benchmark_runs(board):
    assert all(each["min"] > 0 for each in bench(board)["operations"].values())


def test_an_agent_that_fails_is_reported_and_not_waited_for(monkeypatch):
    failing = "import sys\ndef serve(*_):\n    sys.stdin.readline()\n    raise OSError('worn')"
    monkeypatch.setattr(
        _timing, "program", lambda name: failing if name == "bench/throwaway" else program(name)
    )
    said = ibi("bench", "--board", "pico", "--only", "prove/schnorr", "--runs", 1, status=3)
    assert "reported OSError: worn" in said.err


def test_the_agent_proves_with_bls_on_a_pico():
    assert bench("pico", only="prove/bls", runs=1)["operations"]["prove/bls"]["round_trip_s"] > 0


def test_a_board_on_a_port_is_known_for_an_emulator_and_keeps_its_key_and_clock(tmp_path):
    centre = Centre.new(tmp_path / "kgc")
    with desk("pico") as board:
        board.provision(centre.issue("pump"))
        key = board.files()["ibi.key"]
        only = "mul_add", "prove/schnorr"
        result = bench("pico-w", port=board.port, only=only, freq=48_000_000, milliamps=5)
        figures = result["operations"]["prove/schnorr"]
        assert (result["emulator"], figures["method"], result["runs"]) == ("rp2040js", "model", 3)
        assert figures["seconds"] == figures["cycles"] / 48e6
        assert figures["energy_j"] == pytest.approx([3.3 * 0.005 * figures["seconds"]] * 2)
        assert board.verify(centre) and board.files()["ibi.key"] == key
        assert board.value("__import__('machine').freq()") == 125_000_000


def test_a_profiles_current_and_cost_of_a_miss_hold_only_at_its_clock_rate():
    usual, slow = (bench("pico", only="mul_add", runs=1, freq=hz) for hz in (None, 48_000_000))
    figures = usual["operations"]["mul_add"]
    for found, milliamps in (figures, (21, 28)), (slow["operations"]["mul_add"], (9, 10.9)):
        joules = [3.3e-3 * each * found["seconds"] for each in milliamps]
        assert found["energy_j"] == pytest.approx(joules)
    assert figures["flash_miss_cycles"] == [figures["flash_misses"] * each for each in (50, 66)]
    assert slow["flash_cache"] == {"method": "model", "miss_cycles": None, "source": None}
    assert slow["operations"]["mul_add"]["flash_misses"] > 0
    assert slow["operations"]["mul_add"]["flash_miss_cycles"] is None


def extras(board):
    with Port(board.port) as port:
        repl = Desk(port).repl
        repl.enter()
        return survey(repl, port.name).extras


@pytest.mark.slow
def test_stock_firmware_gets_the_module_that_an_operation_needs():
    with emulate("qemu-m33", stock=True) as board:
        ibi("bench", "--port", board.port, "--only", "sign/esem2")
        assert extras(board) == ("esem",)


@pytest.mark.slow
def test_stock_firmware_gets_the_code_and_no_optional_module():
    with emulate("qemu-m33", stock=True) as board:
        done = ibi("bench", "--port", board.port, "--only", "prove/schnorr", "--json")
        assert done.json["board"] == "qemu-m33" and "Copying" in done.err
        assert extras(board) == ()
        assert "not a pico" in ibi("bench", "--port", board.port, "--board", "pico", status=2).err


@pytest.mark.slow
def test_stock_firmware_gets_sessions_when_they_are_measured_and_then_keeps_them():
    with emulate("qemu-m33", stock=True) as board:
        for only in "handshake/initiator", "base_mult":
            ibi("bench", "--port", board.port, "--only", only, "--runs", 1)
            assert extras(board) == ("symmetric",)


@pytest.mark.slow
def test_a_board_without_room_for_a_module_is_told_to_choose():
    with desk("qemu-m33", stock=True) as board:
        board.repl.enter()
        board.write("boot.py", b"import gc\ngc.collect()\nhog = bytearray(gc.mem_free() - 150_000)")
        with pytest.raises(InputError, match=r"too little free RAM for pairing.*--only"):
            bench(port=board.port, only="pairing_bn254")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--board", "virtual"], "neither a cycle counter"),
        (["--board", "pico", "--runs", 0], "1 to 1000"),
        (["--board", "pico", "--runs", 1001], "1 to 1000"),
        (["--board", "pico", "--only", "prove"], "prove/*"),
        (["--board", "pico", "--freq", 125], "in Hz"),
        (["--board", "pico", "--current", "1,5"], "decimal point"),
        (["--board", "pico", "--current", "31-20"], "in mA"),
        (["--board", "pico", "--voltage", "nan"], "in volts"),
        (["--board", "pico", "--marker", "1;2"], "no pin"),
        (["--board", "pico", "--marker", 15, "--install"], "--port"),
        (["--board", "pico", "--out", "r.txt"], ".json or .csv"),
        (["--board", "pico", "--out", "no/such/r.json"], "Cannot write"),
        (["--board", "qemu-m33", "--marker", 15], "only pico has pins"),
        (["--board", "qemu-m33", "--freq", 48_000_000], "cannot run at"),
    ],
)
def test_a_wrong_call_is_refused_before_any_timing(options, cause):
    said = ibi("bench", *options, status=2).err
    assert cause in said and "Timing" not in said
