"""What a CSV cell can hold. A column reads one cell exactly, or a whole chunk fast.

Both raise ValueError. Only `cell` says why, and the fast way takes nothing that `cell` refuses.
"""

import contextlib
import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ibi_tools.energy._samples import BOTH, HIGH, LOW, UNKNOWN, Floats

_MISSING = {"", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"}
_WORDS = {"x": BOTH, "true": HIGH, "high": HIGH, "false": LOW, "low": LOW}
_BITS = {"0": LOW, "1": HIGH, "x": BOTH, "-": UNKNOWN}
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d")
_SPACES = "'’ \u00a0\u202f"
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_UNGROUP = {mark: str.maketrans("", "", other + _SPACES) for mark, other in (".,", ",.")}
_LARGEST = 1e30
_LEVEL_BYTES = 26


def number(text: str, mark: str) -> float:
    """With `mark` before the decimals, and the other mark only between thousands."""
    if mark == ".":
        try:
            return float(text)
        except ValueError:
            pass
    text = text.replace("−", "-")
    if text.lower() in _MISSING:
        return math.nan
    if _GROUPED[mark].fullmatch(text):
        text = text.translate(_UNGROUP[mark])
    if mark == "." or "." not in text:
        with contextlib.suppress(ValueError):
            return float(text.replace(mark, "."))
    raise ValueError(f'is not a number with "{mark}" before its decimals')


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


@dataclass
class Column:
    index: int
    dtype: ClassVar[str] = "O"  # as which the fast way gets the cells

    def cell(self, text: str, mark: str) -> float:
        raise NotImplementedError

    def chunk(self, cells: NDArray[Any]) -> Floats:
        return np.array([self.cell(text.strip(), ".") for text in cells.tolist()], np.float64)


@dataclass
class Numbers(Column):
    scale: float = 1.0
    dtype = "f8"

    def cell(self, text: str, mark: str) -> float:
        if abs(value := number(text, mark)) > _LARGEST:
            raise ValueError("is too large")
        return value * self.scale

    def chunk(self, cells: NDArray[Any]) -> Floats:
        if (np.abs(cells) > _LARGEST).any():
            raise ValueError
        return np.asarray(cells * self.scale)


class Times(Numbers):
    pass


@dataclass
class Dates(Column):
    """ISO 8601 times, as seconds since the first."""

    _first: datetime | None = None

    def cell(self, text: str, mark: str) -> float:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise ValueError("is not a time like 2031-06-30T12:00:00.25Z") from None
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        self._first = self._first or moment
        return (moment - self._first).total_seconds()


@dataclass
class Levels(Column):
    bit: int | None = None  # which character of a PPK2's D0-D7
    dtype = f"S{_LEVEL_BYTES}"

    def cell(self, text: str, mark: str) -> float:
        text = text.lower()
        if text in _MISSING:
            return UNKNOWN
        if self.bit is not None:
            # A spreadsheet takes the eight characters for a number, and drops zeros in front.
            if not (found := re.fullmatch(r"([01x-]{8})|([01]{1,8})([.,]0+)?", text)):
                raise ValueError("is not eight of 0, 1, X and -")
            return _BITS[(found[1] or found[2].zfill(8))[self.bit]]
        if text in _WORDS:
            return _WORDS[text]
        return HIGH if number(text, mark) > 0.5 else LOW

    def chunk(self, cells: NDArray[Any]) -> Floats:
        changes = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]])
        texts = cells[changes].tolist()
        levels = {text: self.cell(text.decode().strip(), ".") for text in set(texts)}
        if max(map(len, levels)) == _LEVEL_BYTES:  # numpy may have cut it short
            raise ValueError
        runs = np.fromiter(map(levels.__getitem__, texts), np.float64, len(texts))
        return np.repeat(runs, np.diff(changes, append=len(cells)))
