"""Plots as SVG, with no background and with colours that read on white and on black."""

import contextlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ibi_tools.report._document import span, unit_for

INK = "#777777"  # 4.5 : 1 against white and against black; a page swaps in its own text colour
_COLOURS = ("#2f81d8", "#d9730d", "#2a9d6f", "#a371d6")
_STYLE: dict[str, Any] = {
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ibi",  # the same figures give the same file
    "text.parse_math": False,
}
NARROW, WIDE = 4.2, 5.4  # inches; both stay legible at the width of a phone

Range = Sequence[float]  # one value, or the lowest and the highest


@contextlib.contextmanager
def _axes(width: float, height: float) -> Iterator[Axes]:
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(width, height), layout="constrained").add_subplot()


def _svg(axes: Axes, legend: bool) -> str:
    figure, out = axes.get_figure(root=True), io.StringIO()
    assert figure
    if legend:
        figure.legend(loc="outside upper left", ncols=2, handlelength=1, columnspacing=1.2)
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(out, format="svg", transparent=True, metadata=unsigned)
    svg = out.getvalue()
    svg = re.sub(r"'DejaVu Sans'[^;\"]*", "Helvetica, Arial, sans-serif", svg[svg.index("<svg") :])
    return re.sub(r"\s*\n\s*", " ", svg).strip()


def bars(series: Mapping[str, Mapping[str, Range]], unit: str, width: float = NARROW) -> str:
    """A row for each key and a bar in it for each series. A range is pale above its low end."""
    rows = list(dict.fromkeys(row for values in series.values() for row in values))
    thickness = 0.84 / len(series)
    height = 0.55 + 0.2 * any(series) + len(rows) * (0.08 + 0.15 * len(series))
    with _axes(width, height) as axes:
        for i, (name, values) in enumerate(series.items()):
            places = [rows.index(row) + (i + 0.5) * thickness - 0.42 for row in values]
            lows, highs = ([end(ends) for ends in values.values()] for end in (min, max))
            style: dict[str, Any] = {"height": thickness * 0.9, "color": _COLOURS[i]}
            drawn = axes.barh(places, lows, label=name, **style)
            if lows != highs:
                drawn = axes.barh(places, highs, alpha=0.4, **style)
            axes.bar_label(drawn, [span(ends) for ends in values.values()], padding=3, fontsize=8)
        ranged = any(min(ends) != max(ends) for v in series.values() for ends in v.values())
        axes.margins(x=0.4 if ranged else 0.16, y=0.02)
        axes.set_yticks(range(len(rows)), rows)
        axes.tick_params(axis="y", length=0)
        axes.invert_yaxis()
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.set_xlabel(unit)
        return _svg(axes, legend=any(series))


def current(
    envelope: Sequence[tuple[float, float, float]],
    windows: Sequence[tuple[float, float]],
    label: str,
) -> str:
    """(time, lowest, highest) in seconds and amperes, with each (start, duration) shaded."""
    times, lows, highs = zip(*envelope, strict=True)
    per_second, seconds = unit_for(max(map(abs, times)), "s")
    per_ampere, amperes = unit_for(max(map(abs, lows + highs)), "A")
    with _axes(WIDE, 2.5) as axes:
        axes.broken_barh(
            [(start * per_second, length * per_second) for start, length in windows],
            (0, 1),
            transform=axes.get_xaxis_transform(),
            facecolor=_COLOURS[1],
            alpha=0.25,
            label="Window",
            gid="windows",
        )
        axes.fill_between(
            [time * per_second for time in times],
            [low * per_ampere for low in lows],
            [high * per_ampere for high in highs],
            step="post",
            color=_COLOURS[0],
            label=label,
        )
        axes.margins(x=0, y=0.1)
        axes.ticklabel_format(useOffset=False)
        axes.set_ylim(bottom=min(0, min(lows) * per_ampere))
        axes.set_xlabel(f"Time, {seconds}")
        axes.set_ylabel(f"Current, {amperes}")
        return _svg(axes, legend=True)
