"""What a section is made of. Every string is plain text; only `Figure.svg` is markup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

ABSENT = "–"
_PREFIXES = {-9: "n", -6: "µ", -3: "m", 0: ""}


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the rest hold figures, and are set flush right


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str
    wide: bool = False


Block = str | Table | Figure  # a string is a paragraph


def number(value: float | None) -> str:
    """Three significant digits, or every whole one."""
    if value is None:
        return ABSENT
    if isinstance(value, int):
        return whole(value)
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:,.{max(0, 2 - magnitude)}f}"


def whole(value: float | None) -> str:
    return ABSENT if value is None else f"{value:,.0f}"


def span(ends: Sequence[float] | None, scale: float = 1) -> str:
    """A range stays a range, unless its ends print alike."""
    if ends is None:
        return ABSENT
    return " to ".join(dict.fromkeys(number(end * scale) for end in sorted(ends)))


def unit_for(largest: float, unit: str) -> tuple[float, str]:
    """The factor and the prefixed unit that bring a value between 1 and 1000."""
    power = max((power for power in _PREFIXES if abs(largest) >= 10.0**power), default=-9)
    return 10.0**-power, _PREFIXES[power] + unit
