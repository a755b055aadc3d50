"""One trace, written as each meter writes it."""

import json
import math
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyjls

_MARGIN = 20  # idle samples at each end


def write_all(folder, edges_s, *, idle_a, active_a, volts, rate_hz):
    """Each format's arguments for `ibi energy trace`.

    The current is `active_a` from each rise to its fall, and else `idle_a`. Edges are rounded to
    whole samples, so a window needs 200 samples to be within 0.5 %. Times start just before the
    first rise. `rate_hz` divides a million, since some formats count microseconds.
    """
    assert 1_000_000 % rate_hz == 0
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    first = math.floor(edges_s[0][0] * rate_hz) - _MARGIN
    high = np.zeros(math.ceil(edges_s[-1][1] * rate_hz) + _MARGIN - first, bool)
    for rise, fall in edges_s:
        high[round(rise * rate_hz) - first : round(fall * rate_hz) - first] = True
    rises = np.count_nonzero(high[1:] > high[:-1])
    assert rises == len(edges_s), "a window or a pause is shorter than a sample"
    pins = high.astype(int).tolist()
    times = (np.arange(len(high)) / rate_hz).tolist()

    def write(name, header, cells, stamp=None, rows=None):
        """`cells` is the end of a row, with {a} amperes, {ua}, {ma}, {v}, {w} and {pin}."""
        ends = [
            cells.format(a=a, ua=a * 1e6, ma=a * 1e3, v=volts, w=a * volts, pin=pin) + "\n"
            for pin, a in enumerate((idle_a, active_a))
        ]
        lines = (
            (f"{stamp(times[i])}," if stamp else "") + ends[pins[i]]
            for i in (range(len(pins)) if rows is None else rows)
        )
        (folder / name).write_text(f"{header}\n{''.join(lines)}", encoding="utf-8")
        return str(folder / name)

    def ms(time):
        return f"{1500 + time * 1e3:.3f}"

    def date(form):
        return lambda time: f"{datetime(2031, 6, 30, 23, 59, 59) + timedelta(seconds=time):{form}}"

    seconds = "{:.6f}".format
    ppk2 = "Timestamp(ms),Current(uA)"
    each = ",".join(f"D{bit}" for bit in range(8))
    bits, levels = "10{pin}00000", "1,0,{pin},0,0,0,0,0"
    supply, rate = ["--voltage", str(volts)], ["--rate", str(rate_hz)]
    marked = [*supply, "--marker", "D2"]
    threshold = ["--threshold", f"{(idle_a + active_a) / 2}A"]
    statistics = "current,voltage,power,charge,energy", "{a:g},{v:g},{w:g},0,0"

    (folder / "otii").mkdir(exist_ok=True)
    channel = '"Timestamp","Value"'
    changes = (np.flatnonzero(np.diff(high)) + 1).tolist()
    write("otii/Main current - Arc.csv", channel, "{a:.8e}", seconds)
    write("otii/Main voltage - Arc.csv", channel, "{v}", seconds, range(0, len(pins), 4))
    write("otii/GPI1 - Arc.csv", channel, "{pin}", seconds, changes)

    amps = np.where(high, active_a, idle_a)
    write_ppk2(folder / "trace.ppk2", amps, np.where(high, 0x5566, 0x5556), rate_hz)
    write_jls(folder / "trace.jls", amps, volts, high, rate_hz)
    return {
        "ppk2-csv": [
            write("ppk2.csv", f"{ppk2},D0-D7,{each}", f"{{ua:.3f}},{bits},{levels}", ms),
            *marked,
        ],
        "ppk2-csv-bits": [write("bits.csv", f"{ppk2},D0-D7", f"{{ua:.3f}},{bits}", ms), *marked],
        "ppk2-csv-channels": [
            write("channels.csv", f"{ppk2},{each}", f"{{ua:.3f}},{levels}", ms),
            *marked,
        ],
        "ppk2-csv-no-marker": [write("analog.csv", ppk2, "{ua:.3f}", ms), *supply, *threshold],
        "ppk2-csv-no-time": [
            write("untimed.csv", "Current(uA),D0-D7", f"{{ua:.3f}},{bits}"),
            *marked,
            *rate,
        ],
        "ppk2": [str(folder / "trace.ppk2"), *marked],
        "joulescope-statistics": [
            write("statistics.csv", f"#time,{statistics[0]}", statistics[1], seconds),
            *threshold,
        ],
        "joulescope-statistics-utc": [
            write("utc.csv", f"#time,{statistics[0]}", statistics[1], date("%Y%m%dT%H%M%S.%fZ")),
            *threshold,
        ],
        "joulescope-statistics-no-time": [
            write("no-time.csv", f"#{statistics[0]}", statistics[1]),
            *threshold,
            *rate,
        ],
        "joulescope-waveform": [
            write(
                "waveform.csv",
                "# time,JS220-000415.i,JS220-000415.v,JS220-000415.0",
                "{a:e},{v:e},{pin:e}",
                seconds,
            ),
            *("--marker", "gpi0"),
        ],
        "jls": [str(folder / "trace.jls"), "--marker", "gpi0"],
        "otii-folder": [str(folder / "otii"), "--marker", "GPI1"],
        "otii-file": [
            write(
                "otii.csv",
                '"Wall-clock time (UTC)","Arc Main Current (A)","Arc Main Voltage (V)","Arc GPI1"',
                "{a},{v},{pin}",
                date("%Y-%m-%d %H:%M:%S.%f"),
            ),
            *("--marker", "GPI1"),
        ],
        "named-columns": [
            write("ina219.csv", "clock,load,bus,busy", "{ma},{v},{pin}", ms),
            *("--time-column", "clock", "--time-unit", "ms", "--marker", "busy"),
            *("--current-column", "load", "--current-unit", "mA"),
            *("--voltage-column", "bus", "--voltage-unit", "V"),
        ],
    }


def write_ppk2(path, amps, levels, rate_hz, version=2):
    samples = np.empty(len(amps), [("microamps", "<f4"), ("levels", ">u2")])
    samples["microamps"], samples["levels"] = np.asarray(amps) * 1e6, levels
    metadata = {"metadata": {"samplesPerSecond": rate_hz}, "formatVersion": version}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("session.raw", samples.tobytes())
        archive.writestr("minimap.raw", "{}")
        archive.writestr("metadata.json", json.dumps(metadata))


def write_jls(path, amps, volts, high, rate_hz, *, pin_rate_hz=None, starts=(0, 0)):
    """`starts` has the first sample ids of the current and of the pin."""
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, "JS220-000415", "Jetperch", "JS220", "1", "000415")
        writer.signal_def(1, 1, sample_rate=rate_hz, name="current", units="A")
        writer.signal_def(2, 1, sample_rate=rate_hz, name="voltage", units="V")
        pin = {"data_type": pyjls.DataType.U1, "name": "gpi[0]", "units": ""}
        writer.signal_def(3, 1, sample_rate=pin_rate_hz or rate_hz, **pin)
        writer.fsr(1, starts[0], np.asarray(amps, np.float32))
        writer.fsr(2, starts[0], np.full(len(amps), volts, np.float32))
        writer.fsr(3, starts[1], np.packbits(high, bitorder="little"))
