import copy
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ibi_tools import _system
from ibi_tools.energy import Trace, Window
from ibi_tools.report import _boards, _energy, _readme_plot, _results, _runtimes, _trace
from ibi_tools.report._document import Figure, Table
from ibi_tools.results import load_result
from support.cli import ibi

ROOT = Path(__file__).parents[2]
BENCH, PPK2 = ROOT / "tests/data/v1/bench.json", ROOT / "tests/data/ppk2-two-windows.csv"
HOSTILE = '</td><script>alert("x")</script> $\\frac{ | \x1b[2J \ud800'


def body(path):
    """The page's body is well-formed XML, which a stray tag would end."""
    text = path.read_text(encoding="utf-8")
    return ElementTree.fromstring(text[text.index("<body>") : text.index("</html>")])


def words(element):
    return " ".join(element.itertext())


def section(page, name):
    return page.find(f"section[@id='{name}']")


def of_kind(kind, blocks):
    return [block for block in blocks if isinstance(block, kind)]


@pytest.fixture
def pico():
    return load_result(BENCH)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    odd = load_result(BENCH)
    odd |= {"board": HOSTILE, "firmware": HOSTILE, "emulator": HOSTILE, "marker": None}
    odd["operations"] = dict.fromkeys((HOSTILE, "prove/later"), odd["operations"]["sha512"])
    (folder / "odd.json").write_text(json.dumps(odd))
    out = folder / "report.html"
    result = ibi("report", BENCH, folder / "odd.json", "--out", out, "--runs", 1, "--json")
    return result.json, body(out), out.read_text(encoding="utf-8")


def test_the_page_loads_nothing_and_runs_nothing(written):
    _, page, text = written
    assert not re.search(r"<(script|link|img|image|iframe|object)|@import|url\((?!#)| src=", text)
    ids = [element.get("id") for element in page.iter() if element.get("id")]
    assert len(ids) == len(set(ids))
    targets = re.findall(r'href="([^"]*)"', text) + re.findall(r"url\(([^)]*)\)", text)
    assert targets and set(targets) <= {f"#{name}" for name in ids}


def test_each_topic_has_a_plot_and_each_table_its_markdown_and_latex(written):
    _, page, _ = written
    topics = "runtimes primitives sizes energy battery-life current-trace the-paper-s-runtimes"
    for name in topics.split():
        assert section(page, name).find(".//{*}svg") is not None, name
    tables = [figure for figure in page.iter("figure") if figure.find(".//table") is not None]
    assert len(tables) > 15
    for figure in tables:
        markdown, latex = (pre.text for pre in figure.findall("details/pre"))
        assert markdown.count("\n|") - 1 == latex.count("\\\\\n") == len(figure.findall(".//tr"))
    for caption in [words(caption) for caption in page.iter("figcaption")][1:]:
        assert re.search("counted|derived|model|estimate|timed|own unit", caption), caption
        assert "pico" not in caption or "pico, emulated in rp2040js" in caption


def test_operations_that_no_section_knows_appear_as_text(written):
    _, page, _ = written
    names = [row[0].text for row in section(page, "other-operations").findall(".//tbody/tr")]
    assert names == [HOSTILE.replace("\x1b", "\\x1b").replace("\ud800", "\\ud800"), "prove/later"]


def test_the_page_and_the_json_give_the_savings(written):
    summary, page, _ = written
    rows = section(page, "the-paper-s-sizes").find(".//tbody")
    assert [[cell.text.removesuffix(" %") for cell in row] for row in rows] == [
        ["Master public key", "91.66", "91.67", "91.67", "91.67", "96.88"],
        ["Bandwidth of a run", "84.12", "84.12", "84.12", "84.12", "84.12"],
        ["User key", "83.56", "83.54", "83.54", "83.56", "83.54"],
    ]
    assert summary["sizes"]["3072-bit"]["bandwidth"]["schnorr"] == 2 * 384 + 2 * 32
    assert list(summary) == ["out", "results", "left_out", "sizes", "savings", "host", "trace"]
    assert list(summary["host"]["speedups"]) == ["setup", "extract", "identification"]


def test_without_a_meter_the_trace_is_called_a_model(written, pico):
    trace = section(written[1], "current-trace")
    assert "a model, and no measurement" in words(trace.find("p"))
    assert "a model, not measured" in words(trace.find(".//{*}svg"))
    (row,) = trace.find(".//tbody")
    seconds = pico["operations"]["prove/rs-compact"]["seconds"]
    assert float(row[2].text) == pytest.approx(seconds * 1e3, rel=0.005)


def test_cycles_and_instructions_never_share_a_plot(pico):
    pico["operations"]["sha512"]["method"] = "instructions"
    plots = of_kind(Figure, _runtimes.primitives(_results.labelled([pico])))
    found = [[w in p.svg for w in ("cycles", "base_mult", "instructions", "sha512")] for p in plots]
    assert found == [[True, True, False, False], [False, False, True, True]]


def test_two_results_of_one_board_are_told_apart(pico):
    real = pico | {"emulated": False, "emulator": None}
    labels = [result.label for result in _results.labelled([real, pico, real])]
    assert labels == ["pico (result 1)", "pico, emulated in rp2040js", "pico (result 3)"]


def test_a_meters_windows_are_shaded_named_and_carried_to_the_battery(pico):
    pico["marker"]["batches"] = pico["marker"]["batches"][2:]
    trace = _trace.read(PPK2, 3.3, "D0", [pico])
    blocks = list(_trace.section(trace, []))
    (plot,), (table,) = of_kind(Figure, blocks), of_kind(Table, blocks)
    shaded = ElementTree.fromstring(plot.svg).find(".//*[@id='windows']")
    assert len(shaded.findall(".//{*}path")) == 2
    assert [row[0] for row in table.rows] == ["1: sha512", "2: prove/rs-compact"]
    joules = trace.windows[1].energy_j / 3
    assert float(table.rows[1][-1]) == pytest.approx(joules * 1e3, rel=0.005)
    (life,) = of_kind(Table, _energy.battery_life([], trace))
    rest = 4.5e-3 * 3 * 10 + 10e-6 * 5 * 10 + 1e-4
    assert float(life.rows[0][2]) == pytest.approx(100 * joules / (joules + rest), rel=0.005)


def test_a_trace_of_another_run_is_shown_without_names(pico):
    for results in [pico], [pico, copy.deepcopy(pico)]:
        trace = _trace.read(PPK2, 3.3, "D0", results)
        assert [window.operation for window in trace.windows] == [None, None]
        assert "no window is named" in trace.warnings[-1].lower()


def test_windows_too_near_to_tell_apart_are_shaded_as_one():
    windows = [Window(start, 1.0, 1.0, None, 0, False) for start in (0, 1.5, 10)]
    trace = Trace(windows, [], None, None, 2, 1, [(0, 0, 1), (2000, 0, 1)])
    assert _trace._shaded(trace) == [(0, 2.5), (10, 1)]


def test_an_operation_longer_than_the_interval_has_no_battery_life(pico):
    pico["operations"]["prove/rs-compact"]["seconds"] = 11.0
    assert (
        "more than the interval" in list(_energy.battery_life(_results.labelled([pico]), None))[1]
    )


def test_boards_without_their_tools_are_left_out_with_the_reason(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(_system, "run", lambda *_: pytest.fail("it tried to install a package"))
    said = []
    results, left_out = _boards.measure_those_at_hand(None, said.append)
    assert results == []
    assert "nodejs" in left_out["pico"] and "qemu-system-arm" in left_out["qemu-m33"]
    assert left_out["virtual"] == "it has no counter."
    assert said == list(_results.settings([], left_out))[1:-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "Cannot read the benchmark result"),
        ([PPK2], "is not JSON"),
        ([BENCH] * 17, "at most 16"),
        (["--runs", 0], "from 1 to 1000"),
        (["--board", "pico", "--board", "esp32"], "esp32 has no emulator"),
        (["--marker", "D0"], "Give --trace too"),
        (["--trace", PPK2, "--marker", "D0"], "--voltage"),
        (["--out", "absent/report.html"], "Cannot write"),
        (["--out", "."], "Cannot write"),
        (["--out", "kept"], "is no report"),
    ],
)
def test_bad_input_is_refused_before_anything_is_measured(
    arguments, message, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    Path("kept").write_text("a key")
    err = ibi("report", *arguments, status=2).err
    assert message in err and "Measuring" not in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a key"]


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("ibi_tools.report")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "gmpy2", None)
    assert "gmpy2. Install ibi with its `lab` extra" in ibi("report", status=2).err


@pytest.mark.slow
def test_with_no_arguments_it_measures_the_emulated_boards(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("report.html").write_text("<title>ibi report</title>")
    summary = ibi("report", "--json").json
    assert [result["board"] for result in summary["results"]] == ["pico", "qemu-m33", "qemu-rv32"]
    assert set(summary["left_out"]) == {"qemu-xtensa", "virtual"}
    page = body(Path("report.html"))
    assert len(section(page, "runtimes").findall(".//{*}svg")) == 3
    assert len(section(page, "current-trace").find(".//tbody")) == 6


@pytest.mark.slow
def test_the_readmes_plot_is_current():
    def figures(svg):
        return [float(text) for text in re.findall(r">([\d.]+)</text>", svg)]

    kept = figures((ROOT / "docs/schemes.svg").read_text())
    assert len(kept) > 12
    assert figures(_readme_plot.plot()) == pytest.approx(kept, rel=0.02), "run: make plot"
