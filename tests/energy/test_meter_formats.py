import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from ibi_tools.energy import _samples, _table, trace
from ibi_tools.errors import InputError
from support.cli import ibi
from support.meter_files import write_all, write_jls, write_ppk2

EDGES = [(2.0010037, 2.0040111), (2.0061, 2.011152)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meters")
    return write_all(folder, EDGES, idle_a=0.001, active_a=0.025, volts=3.3, rate_hz=100_000)


def test_every_format_gives_the_known_energy_in_chunks_of_any_size(files, monkeypatch):
    assert len(files) == 14
    for name, arguments in files.items():
        result = ibi("energy", "trace", *arguments, "--json")
        windows = result.json["windows"]
        assert result.err == "", name
        for window, (rise, fall) in zip(windows, EDGES, strict=True):
            assert window["duration_s"] == pytest.approx(fall - rise, abs=1e-5), name
            assert window["energy_j"] == pytest.approx(0.0825 * (fall - rise), 0.005), name
            assert window["above_idle_j"] == pytest.approx(0.0792 * (fall - rise), 0.005), name
        assert windows[1]["start_s"] - windows[0]["start_s"] == pytest.approx(0.0051), name
        with monkeypatch.context() as patch:
            patch.setattr(_table, "_CHUNK", 2000)
            patch.setattr(_samples, "CHUNK", 101)
            again = ibi("energy", "trace", *arguments, "--json").json["windows"]
        assert again == [pytest.approx(window) for window in windows], name


@pytest.mark.parametrize(
    "name, option",
    [
        ("ppk2-csv", "--voltage"),
        ("ppk2", "--voltage"),
        ("ppk2-csv-no-time", "--rate"),
        ("joulescope-statistics-no-time", "--rate"),
        ("named-columns", "--time-unit"),
        ("named-columns", "--current-unit"),
        ("named-columns", "--voltage-unit"),
        ("named-columns", "--current-column"),
    ],
)
def test_no_unit_rate_or_voltage_is_guessed(files, name, option):
    at = files[name].index(option)
    assert option in ibi("energy", "trace", *files[name][:at], *files[name][at + 2 :], status=2).err


@pytest.mark.parametrize("name", ["ppk2-csv", "ppk2", "jls", "otii-folder", "otii-file"])
def test_an_unknown_marker_is_refused(files, name):
    assert "--marker" in ibi("energy", "trace", *files[name], "--marker", "D9", status=2).err


def test_a_given_voltage_replaces_the_files_with_a_warning(files):
    result = ibi("energy", "trace", *files["jls"], "--voltage", "5", "--json")
    assert result.json["windows"][0]["energy_j"] == pytest.approx(5 * 0.025 * 0.00301)
    assert "the file has 3.3 V" in result.err


def test_one_file_of_an_otii_folder_finds_the_others(files):
    folder = files["otii-folder"][0]
    assert trace(f"{folder}/Main current - Arc.csv", marker="gpi 1") == trace(folder, marker="GPI1")


def test_a_statistics_row_is_the_mean_power_before_its_time(tmp_path):
    rows = ["0,.001,3,.003", ".5,.1,3,.25", "1,.001,3,.003"]
    path = tmp_path / "log.csv"
    path.write_text("#time,current,voltage,power,charge,energy\n" + ",0,0\n".join([*rows, ""]))
    (window,) = trace(path, threshold_a=0.01).windows
    assert (window.start_s, window.energy_j) == (0, 0.125)


def test_ppk2_samples_that_are_lost_or_have_both_levels(tmp_path):
    amps = [0.001, 0.001, 0.01, 0.01, np.nan, 0.01, 0.01, 0.001]
    write_ppk2(tmp_path / "a.ppk2", amps, np.array([1, 1, 3, 2, 0, 2, 3, 1]) << 14, 1000)
    result = trace(tmp_path / "a.ppk2", voltage=2, marker="D7")
    (window,) = result.windows
    assert (window.start_s, window.energy_j, window.lost_s) == pytest.approx((0.002, 8e-5, 0.001))
    assert any("Window 1 has 1 ms of lost samples" in warning for warning in result.warnings)
    with pytest.raises(InputError, match="no level anywhere"):
        trace(tmp_path / "a.ppk2", voltage=2, marker="D0")


def test_a_later_ppk2_version_and_other_zip_files_are_refused(tmp_path):
    write_ppk2(tmp_path / "a.ppk2", [0.001] * 9, 1, 1000, version=3)
    assert "version 2" in ibi("energy", "trace", tmp_path / "a.ppk2", status=2).err
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    assert "workbook" in ibi("energy", "trace", tmp_path / "a.xlsx", status=2).err


def test_a_jls_pin_may_be_faster_than_the_current_and_start_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(_samples, "CHUNK", 1000)
    ids = np.arange(699_995, 699_995 + 100_000)
    high = (ids // 10 - 70_000) % 1000 >= 900
    write_jls(
        tmp_path / "a.jls", [0.5] * 9950, 2, high, 1000, pin_rate_hz=10_000, starts=(70_000, ids[0])
    )
    windows = trace(tmp_path / "a.jls", marker="gpi[0]").windows
    assert [w.start_s for w in windows] == pytest.approx(np.arange(10) + 0.9)
    assert [w.energy_j for w in windows] == pytest.approx([0.1] * 9 + [0.05])


def test_a_jls_file_that_is_cut_short_is_refused_and_left_as_it_is(files, tmp_path):
    path = shutil.copy(files["jls"][0], tmp_path / "cut.jls")
    whole = path.read_bytes()
    for cut in whole[:-100], whole[:-4] + bytes(4), whole[:10]:
        path.write_bytes(cut)
        assert "cut short" in ibi("energy", "trace", path, status=2).err
        assert path.read_bytes() == cut


def test_damaged_files_give_a_result_or_a_message(files, tmp_path, count):
    random = np.random.default_rng(6)
    pieces = [b'"', b",", b";", b"\n", b"\0", b"\xff", b"e999", b"-", b"nan", b"#", b"X", b"9" * 40]
    statuses = set()
    for name, (source, *options) in files.items():
        target = tmp_path / name
        if name == "otii-folder":
            shutil.copytree(source, target)
            source = f"{source}/GPI1 - Arc.csv"
        with open(source, "rb") as file:
            whole = file.read(2000 if source.endswith(".csv") else -1)
        for _ in range(count(3, 60)):
            data = bytearray(whole)
            for _ in range(random.integers(1, 4)):
                at, piece = int(len(data) * random.random() ** 2), pieces[random.integers(12)]
                data[at : at + len(piece)] = piece
            (target / "GPI1 - Arc.csv" if target.is_dir() else target).write_bytes(data)
            result = ibi("energy", "trace", target, *options, "--json", status=None)
            assert "NaN" not in result.out and "Infinity" not in result.out
            statuses.add(result.status)
    assert statuses == {0, 2}


def test_without_numpy_battery_works_and_trace_says_what_to_install(files):
    def run(*arguments):
        code = "import sys; sys.modules['numpy'] = None; from ibi_tools._cli import main; main()"
        command = [sys.executable, "-c", code, "energy", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run("battery", "--preset", "pulse", "--energy", "1mJ").returncode == 0
    refused = run("trace", *files["ppk2"])
    assert refused.returncode == 2 and "numpy" in refused.stderr and "[lab]" in refused.stderr
