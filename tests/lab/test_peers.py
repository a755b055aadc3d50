import pytest

from ibi_tools.lab import _build, _peers
from ibi_tools.lab._cores import CORES
from ibi_tools.lab._measure import measure_library

# libsodium 1.0.18's encoded fixed-base multiplication, from a separately written implementation of
# the same prices, with GCC 12.2. Another compiler gives other code, hence the wider margin.
CALIBRATION = {"m0plus": 5_549_006, "m33": 643_899, "rv32": 876_981}


@pytest.mark.parametrize("name", CORES)
def test_model_agrees_with_an_independent_count_of_libsodium(name):
    core = CORES[name]
    elf = _peers.peer_elf("libsodium", core.architecture)
    cycles = measure_library("libsodium", core, elf, ["base_mult"])["base_mult"]["cycles"]
    margin = 0.03 if _build.compiler_version(core.architecture).startswith("12.2") else 0.25
    assert cycles == pytest.approx(CALIBRATION[name], rel=margin)
