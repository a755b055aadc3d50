"""How the native module's arithmetic is compiled, for the .mpy and for measuring alike."""

import sys
from pathlib import Path

from ibi_tools._cache import cached
from ibi_tools._paths import NATIVE_MODULES
from ibi_tools._process import run

MODULE = NATIVE_MODULES / "ristretto255"

Word = str | Path


def module_flags(*, small: bool = False, portable: bool = False) -> list[str]:
    return [
        *(MODULE / "cflags.txt").read_text().split(),
        *((MODULE / "cflags-small.txt").read_text().split() if small else []),
        *(["-DR255_PORTABLE"] if portable else []),
    ]


def module_words(*, small: bool = False, portable: bool = False) -> list[Word]:
    """The flags and sources that compile the arithmetic as it ships."""

    def generate(folder: Path) -> None:
        run("Generating tables and kernels", [sys.executable, MODULE / "generate.py", folder])

    generated = cached("generated", [MODULE / "generate.py", MODULE / "generators"], generate)
    return [
        *module_flags(small=small, portable=portable),
        *("-I", MODULE / "src"),
        *sorted((MODULE / "src").glob("*.c")),
        generated / "r255_tables.c",
        generated / "r255_kernels.S",
    ]
