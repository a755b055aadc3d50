"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ibi_tools._files import read_limited
from ibi_tools._text import printable
from ibi_tools.errors import InputError

SEPARATORS = ",;\t|"
_MAX_BYTES = 64 * 2**20
_HEADER_WITHIN = 100
_FORMULA = re.compile(r"'*\s*[-=+@－＝＋＠]")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060\x1a"


@dataclass(frozen=True)
class Table:
    header: list[str]  # in lower case
    rows: Iterator[tuple[int, list[str] | None]]  # by first line; None where it is not CSV


def write_csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    # Every cell in quotes: a spreadsheet that splits at ";" must not find a formula after one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    return text.getvalue()


def read_table(path: Path, column: str, other: str, encoding: str | None) -> Table:
    """The table under the header that has `column`; for choice, one that has `other` too.

    Bytes that are not text come as surrogates, so that they matter only in a cell that is used.
    """
    text = _decode(path, read_limited(path, _MAX_BYTES, "list"), encoding)
    headers = []
    for separator in SEPARATORS:
        for line, cells in itertools.islice(_rows(text, separator), _HEADER_WITHIN):
            if column in (header := [cell.casefold() for cell in cells or ()]):
                headers.append((other not in header, line, -len(header), separator, header))
    if not headers:
        raise InputError(
            f'{path} has no "{column}" column in its first {_HEADER_WITHIN} rows. '
            f'Put a header above the rows, as in "{column},{other}".'
        )
    _, start, _, separator, header = min(headers, key=lambda found: found[:3])
    return Table(header, (row for row in _rows(text, separator) if row[0] > start))


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook. Save it as CSV in UTF-8.")
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    elif data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif encoding is None:
        encoding = {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(0), "utf-8")
    try:
        return data.decode(encoding, "surrogateescape")
    except (LookupError, ValueError):
        raise InputError(
            f'Cannot read {path} in the encoding "{printable(encoding)}". Save it as CSV in UTF-8.'
        ) from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """The rows that are not empty."""
    lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = [_text_of(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            yield line, None
        else:
            if any(cells):
                yield line, cells


def _text_of(cell: str) -> str:
    cell = cell.strip().strip(_INVISIBLE).strip()
    if cell.startswith("'") and _FORMULA.match(cell):  # as write_csv guards it
        return cell[1:]
    if cell.startswith('="') and (kept := re.fullmatch(r'="([^"]*)"', cell)):  # as in ="007"
        return kept[1]
    return cell
