"""The .mpy files that stock MicroPython needs, by their paths under its lib folder.

A wheel carries them prebuilt. Anywhere else they are built at first use and kept in the cache.
"""

from pathlib import Path

from ibi_tools import _micropython, _paths
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import Files, cached, read_tree, write_tree
from ibi_tools._loadable import build_module
from ibi_tools._native import NATIVE, OPTIONAL, check_module
from ibi_tools._process import output, say
from ibi_tools._stage import board_packages
from ibi_tools.errors import BuildError

MPY_VERSION, MPY_SUBVERSION = 6, 3

_BYTECODE = "bytecode"


def payload(architecture: str, *, small: bool = False) -> Files:
    """Everything for one architecture, but for the optional modules."""
    return {**native(architecture, small=small), **bytecode()}


def module_file(architecture: str, *, small: bool = False, module: str = NATIVE) -> Path:
    """The wheel's own .mpy where there is one, and otherwise a built one."""
    check_module(module, small=small)
    name = architecture.lower()
    prebuilt = _paths.PREBUILT / folder_name(name, small=small) / f"{module}.mpy"
    if name in ARCHITECTURES and prebuilt.is_file():
        return prebuilt
    return build_module(architecture, small=small, module=module)


def native(architecture: str, *, small: bool = False, module: str = NATIVE) -> Files:
    """One native module's .mpy alone."""
    path = module_file(architecture, small=small, module=module)
    return {path.name: path.read_bytes()}


def bytecode() -> Files:
    """lib_ibi and ibi_agent, which are the same for every architecture."""
    if (prebuilt := _paths.PREBUILT / _BYTECODE).is_dir():
        return read_tree(prebuilt)
    return compiled(board_packages())


def compiled(sources: Files) -> Files:
    """These .py files as .mpy files."""

    def make(folder: Path) -> None:
        compiler = _micropython.mpy_cross()
        if f"mpy v{MPY_VERSION}.{MPY_SUBVERSION}" not in output([compiler, "--version"]):
            raise BuildError(
                f"{compiler} does not write .mpy format {MPY_VERSION}.{MPY_SUBVERSION}. "
                "Set MPY_DIR to a checkout of MicroPython 1.25, or unset it."
            )
        say("Compiling lib_ibi and ibi_agent")
        write_tree(folder, sources)
        for name in sources:
            source, target = folder / name, (folder / name).with_suffix(".mpy")
            # -s: tracebacks name the file, and not the folder where it was built.
            output([compiler, "-s", name, "-o", target, source])
            if not target.exists():
                raise BuildError(f"mpy-cross cannot compile {name}. Run {compiler} on it.")
            source.unlink()

    contents = [part for file in sources.items() for part in file]
    return read_tree(cached(_BYTECODE, [_micropython.identity(), *contents], make))


def folder_name(architecture: str, *, small: bool = False) -> str:
    """Such as armv6m_6.3, or armv6m_6.3_small."""
    return f"{architecture}_{MPY_VERSION}.{MPY_SUBVERSION}" + "_small" * small


def write_prebuilt(folder: Path) -> None:
    """Fill what a wheel carries as ibi_tools/data/mpy: every architecture, in both sizes."""
    write_tree(folder / _BYTECODE, bytecode())
    for name in ARCHITECTURES:
        for small in (False, True):
            write_tree(folder / folder_name(name, small=small), native(name, small=small))
        for module in OPTIONAL:
            write_tree(folder / folder_name(name), native(name, module=module))
