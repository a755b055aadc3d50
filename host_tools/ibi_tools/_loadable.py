"""The native module as a .mpy, which stock MicroPython can import."""

import shutil
import sys
from pathlib import Path

from ibi_tools import _micropython, _system
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import Input, cached
from ibi_tools._native import MODULE, module_words
from ibi_tools._process import output, run
from ibi_tools.errors import InputError

_NAME = "ristretto255.mpy"
_LINKER = Path(__file__).with_name("_mpy_ld.py")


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
        linker = [sys.executable, "-BP", str(_LINKER), str(tree / "tools"), "--arch", target.name]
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
        run("  linking", [*linker, "--qstrs", names, "-o", folder / _NAME, *files])
        shutil.rmtree(objects)

    version = output([target.compiler, "--version"])
    inputs: list[Input] = [
        Path(__file__),
        _LINKER,
        MODULE,
        version,
        _micropython.identity(),
        repr((compiler, small)),
    ]
    return cached(f"module/{target.name}", inputs, make) / _NAME
