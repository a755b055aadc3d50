"""What `make dist` builds from a checkout: the wheel, and a `mip` package for each architecture."""

import json
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from ibi_tools import _paths
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import read_tree, write_tree
from ibi_tools._native import OPTIONAL
from ibi_tools._payload import folder_name, native, payload, write_prebuilt
from ibi_tools._process import run, say
from ibi_tools.errors import BuildError

_CHECKOUT = _paths.BOARDS.parent
_PACKAGE = Path(__file__).resolve().parent


def write_wheel(folder: Path) -> Path:
    """Built from a copy, so that no .mpy is left in the checkout to go stale."""
    project = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    with tempfile.TemporaryDirectory(prefix="ibi-") as name:
        copy = Path(name)
        for part in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(_CHECKOUT / part, copy)
        for part in (*wheel["packages"], *wheel["force-include"]):
            write_tree(copy / part, read_tree(_CHECKOUT / part))
        write_prebuilt(
            copy / _PACKAGE.relative_to(_CHECKOUT) / _paths.PREBUILT.relative_to(_PACKAGE)
        )
        pip = [sys.executable, "-m", "pip", "wheel", "--no-deps"]
        run("Building the wheel", [*pip, "--wheel-dir", copy / "out", copy])
        (built,) = (copy / "out").iterdir()
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(built, folder / built.name))


def write_mip(folder: Path, architecture: str, module: str | None = None) -> Path:
    """The package.json of a package whose files lie beside it: the main one, or a module's."""
    package = folder / (folder_name(architecture) + (f"_{module}" if module else ""))
    files = native(architecture, module=module) if module else payload(architecture)
    version = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    index = {"version": version, "urls": [[name, name] for name in files]}
    shutil.rmtree(package, ignore_errors=True)
    write_tree(package, {**files, "package.json": json.dumps(index, indent=1).encode() + b"\n"})
    return package / "package.json"


if __name__ == "__main__":
    try:
        print(write_wheel(Path(sys.argv[1])))
        for each in ARCHITECTURES:
            for extra in (None, *OPTIONAL):
                print(write_mip(Path(sys.argv[1]) / "mip", each, extra))
    except BuildError as error:
        say(str(error))
        sys.exit(error.exit_status)
