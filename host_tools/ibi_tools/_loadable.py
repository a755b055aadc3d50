"""The native module as a .mpy, which stock MicroPython can import."""

import shutil
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ibi_tools import _micropython, _system
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import Input, cached
from ibi_tools._native import MODULE, module_words
from ibi_tools._process import output, run
from ibi_tools.errors import InputError

_NAME = "ristretto255.mpy"


def build_module(architecture: str, *, small: bool = False) -> Path:
    """ristretto255.mpy for one of MicroPython's architectures. `small` trades speed for memory."""
    target = ARCHITECTURES.get(architecture.lower())
    if not target:
        names = ", ".join(ARCHITECTURES)
        raise InputError(f"There is no architecture {architecture!r}. Choose one of: {names}.")
    _system.require(target.package, target.libc_package)
    compiler = [target.compiler, *target.flags, *target.libc_flags]

    def make(folder: Path) -> None:
        tree, objects = _micropython.source(), folder / "objects"
        objects.mkdir()
        binding, names = MODULE / "binding.c", objects / "names.h"
        linker = [sys.executable, "-B", str(tree / "tools/mpy_ld.py"), "--arch", target.name]
        run(f"Building {_NAME} for {target.name}", [*linker, "--preprocess", "-o", names, binding])
        # What py/dynruntime.mk passes, less its -Os and its choice of CPU.
        loadable = [
            *("-c", "-fpic", "-fno-common", "-U_FORTIFY_SOURCE", "-DNDEBUG", "-DNO_QSTR"),
            *("-DMICROPY_ENABLE_DYNRUNTIME", f"-DMP_CONFIGFILE=<{names}>", f"-isystem{tree}"),
        ]
        run("  compiling", [*compiler, *loadable, *module_words(small=small)], cwd=objects)
        binding_flags = ["-Os", "-Wall", "-Wextra", "-Werror", "-fno-stack-protector"]
        run("  and the binding", [*compiler, *loadable, *binding_flags, binding], cwd=objects)
        files = sorted(objects.glob("*.o"))
        if target.name == "xtensawin":
            for file in files:
                _name_sections_apart(file, f"{target.cross}objcopy")
        run("  linking", [*linker, "--qstrs", names, "-o", folder / _NAME, *files])
        shutil.rmtree(objects)

    version = output([target.compiler, "--version"])
    inputs: list[Input] = [
        Path(__file__),
        MODULE,
        version,
        _micropython.identity(),
        repr((compiler, small)),
    ]
    return cached(f"module/{target.name}", inputs, make) / _NAME


def _name_sections_apart(file: Path, objcopy: str) -> None:
    """On Xtensa, mpy_ld.py knows a static function or table by its section's name and its offset.

    So two files' ".text+0" would silently become one address.
    """
    with file.open("rb") as stream:
        names = [section.name for section in ELFFile(stream).iter_sections()]
    loaded = [name for name in names if name.startswith((".text", ".rodata", ".data.rel", ".bss"))]
    renames = [f"--rename-section={name}={name}.{file.stem}" for name in loaded]
    run(f"  renaming the sections of {file.name}", [objcopy, *renames, file])
