"""The boards that ibi knows: each folder under boards/ that holds a board.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ibi_tools._paths import BOARDS
from ibi_tools.errors import InputError

__all__ = ["Board", "all_boards", "find_board"]


@dataclass(frozen=True)
class _Build:
    port: str
    compiler: str
    image: str
    shared: Sequence[str] = ()
    packages: Sequence[str] = ()
    options: Sequence[str] = ()
    freeze: Sequence[str] = ()
    uf2_family: int | None = None


@dataclass(frozen=True)
class _Emulator:
    name: str
    command: Sequence[str]
    flash_bytes: int
    packages: Sequence[str] = ()


@dataclass(frozen=True)
class Board:
    """One board.toml. docs/boards.md describes the keys."""

    name: str
    folder: Path
    description: str
    architecture: str
    clock_hz: int | None = None
    counter: str | None = None
    build: _Build | None = None
    emulator: _Emulator | None = None


def all_boards() -> list[Board]:
    return [_load(path) for path in _files().values()]


def find_board(name: str) -> Board:
    files = _files()
    if name.lower() not in files:
        raise InputError(f"There is no board {name[:80]!r}. Choose one of: {', '.join(files)}.")
    return _load(files[name.lower()])


def _files() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(BOARDS.glob("*/board.toml"))}


def _load(path: Path) -> Board:
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for section, kind in (("build", _Build), ("emulator", _Emulator)):
            if section in keys:
                keys[section] = kind(**keys[section])
        return Board(name=path.parent.name, folder=path.parent, **keys)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be used: {error}. See docs/boards.md.") from None
