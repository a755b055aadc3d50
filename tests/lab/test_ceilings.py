"""The speeds that the project promises with any compiler.

test_docs_are_current.py pins every figure exactly, for the compilers that the docs name.
"""

import pytest

CORES = ("m0plus", "m33", "rv32", "xtensa")
CEILINGS = {
    "base_mult": (740_000, 170_000, 320_000, 360_000),
    "var_mult": (4_000_000, 650_000, 1_380_000, 1_520_000),
    "double_mult": (4_000_000, 650_000, 1_450_000, 1_600_000),
    "mul_add": (5_000, 1_000, 2_000, 4_000),
    "sha512": (24_000, 10_500, 16_000, 22_000),
    "x25519": (3_230_000, 540_000, 1_380_000, 1_520_000),
    "x25519_public": (740_000, 170_000, 320_000, 360_000),
    "seal_16": (9_000, 4_000, 6_000, 6_000),
    "seal_1024": (110_000, 32_000, 50_000, 50_000),
    "blake2s": (5_000, 3_000, 4_000, 4_000),
}


@pytest.mark.parametrize("name", CEILINGS)
@pytest.mark.parametrize("core", CORES)
def test_operation_stays_under_its_ceiling(reports, core, name):
    slowest = max(reports.default[core]["operations"][name]["samples"])
    assert slowest <= CEILINGS[name][CORES.index(core)]


@pytest.mark.parametrize(("core", "limit"), [("m0plus", 3880), ("m33", 3792)])
def test_a_sum_needs_no_more_stack_than_in_the_first_release(reports, core, limit):
    assert reports.default[core]["operations"]["double_mult"]["stack"] <= limit


@pytest.mark.parametrize("core", CORES)
def test_every_operation_beats_every_peer(reports, core):
    for name, figures in reports.default[core]["operations"].items():
        for peer, theirs in figures["peers"].items():
            assert figures["cycles"] < theirs["cycles"], (name, peer)


@pytest.mark.parametrize("core", ["m0plus", "m33"])
def test_direct_signs_with_the_papers_margins(reports, core):
    operations = reports.default[core]["operations"]
    direct = operations["esem_sign"]
    assert operations["schnorr_sign"]["cycles"] >= 8.4 * direct["cycles"]
    assert direct["peer_cycles"] >= 55 * direct["cycles"]
