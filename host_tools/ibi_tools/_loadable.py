"""A native module as a .mpy, which stock MicroPython can import."""

import shutil
import sys
from pathlib import Path

from ibi_tools import _micropython, _system
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import Input, cached
from ibi_tools._native import MODULE, NATIVE, OPTIONAL, module_words
from ibi_tools._paths import NATIVE_MODULES
from ibi_tools._process import output, run
from ibi_tools.errors import InputError

_LINKER = Path(__file__).with_name("_mpy_ld.py")


def build_module(architecture: str, *, small: bool = False, module: str = NATIVE) -> Path:
    """MODULE.mpy for one of MicroPython's architectures. `small` trades speed for memory."""
    name, source = f"{module}.mpy", NATIVE_MODULES / module
    target = ARCHITECTURES.get(architecture.lower())
    if not target:
        names = ", ".join(ARCHITECTURES)
        raise InputError(f"There is no architecture {architecture!r}. Choose one of: {names}.")
    _system.require(target.package, target.libc_package)
    compiler = [target.compiler, *target.flags, *target.libc_flags]

    def make(folder: Path) -> None:
        tree, objects = _micropython.source(), folder / "objects"
        objects.mkdir()
        binding, names = source / "binding.c", objects / "names.h"
        linker = [sys.executable, "-BP", str(_LINKER), str(tree / "tools"), "--arch", target.name]
        run(f"Building {name} for {target.name}", [*linker, "--preprocess", "-o", names, binding])
        # What py/dynruntime.mk passes, less its -Os and its choice of CPU.
        loadable = [
            *("-c", "-fpic", "-fno-common", "-U_FORTIFY_SOURCE", "-DNDEBUG", "-DNO_QSTR"),
            *("-DMICROPY_ENABLE_DYNRUNTIME", f"-DMP_CONFIGFILE=<{names}>", f"-isystem{tree}"),
        ]
        words = module_words(small=small, module=module, alone=True)
        run("  compiling", [*compiler, *loadable, *words], cwd=objects)
        binding_flags = ["-Os", "-Wall", "-Wextra", "-Werror", "-fno-stack-protector"]
        run("  and the binding", [*compiler, *loadable, *binding_flags, binding], cwd=objects)
        files = sorted(objects.glob("*.o"))
        run("  linking", [*linker, "--qstrs", names, "-o", folder / name, *files])
        shutil.rmtree(objects)

    version = output([target.compiler, "--version"])
    inputs: list[Input] = [
        Path(__file__),
        _LINKER,
        MODULE,
        source,
        version,
        _micropython.identity(),
        repr((compiler, small, module, OPTIONAL.get(module))),
    ]
    return cached(f"module/{target.name}", inputs, make) / name
