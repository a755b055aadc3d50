"""Write the module's tables and assembly: `python3 generate.py FOLDER`. Needs only Python."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True  # the sources may sit in an installed package

from generators import m0plus, m33, rv32, tables  # noqa: E402

_HEADER = '// Written by generate.py. Edit the generators, not this file.\n#include "config.h"\n'
# mpy_ld.py needs a symbol in every object, and Linux needs telling that the stack holds no code.
_FOOTER = """.set r255_kernels, 0
#ifdef __linux__
.section .note.GNU-stack, "", %progbits
#endif
"""


def main(folder: Path) -> None:
    back_ends = {"R255_M0PLUS": m0plus, "R255_M33": m33, "R255_RV32": rv32}
    kernels = "".join(f"#if {name}\n{core.source()}#endif\n" for name, core in back_ends.items())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "r255_tables.c").write_text(_HEADER + tables.source())
    (folder / "r255_kernels.S").write_text(_HEADER + kernels + _FOOTER)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
