"""The native modules as USER_C_MODULES, in the build systems of ports that we cannot build."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from ibi_tools._base import paths
from ibi_tools._build import micropython, native
from ibi_tools._build.architectures import ARCHITECTURES
from ibi_tools._build.stage import board_packages
from ibi_tools._build.system import require
from support.checkout import ROOT

ON_DEMAND = "one_curve.c"  # which no image has
MODULES = sorted(path.parent.name for path in paths.NATIVE_MODULES.glob("*/binding.c"))
FLAGS = native.module_flags()


def as_scanned_from_1_29(preprocessed):
    """Only the lines of interest are kept, each run of them under the last line marker."""
    kept, marker = [], None
    for line in preprocessed.splitlines():
        if re.match(r'# \d+ "', line):
            marker = line
        elif re.search("MP_COMP|MP_QSTR|MP_REGI", line):
            kept += [marker, line] if marker else [line]
            marker = None
    return "\n".join(kept) + "\n"


@pytest.mark.parametrize("module", MODULES)
def test_every_name_and_error_text_is_filed_under_the_modules_own_source(module, tmp_path):
    tree, binding = micropython.source(), paths.NATIVE_MODULES / module / "binding.c"
    defines = ["-DNO_QSTR", "-DMICROPY_ROM_TEXT_COMPRESSION=1", "-DMICROPY_STACK_CHECK=1"]
    command = ["gcc", "-E", *defines, f"-I{tree}", f"-I{tree}/ports/minimal", binding]
    scanned = as_scanned_from_1_29(subprocess.check_output(command, text=True))
    # Alone, as in a rebuild after a change to this file.
    (tmp_path / "scanned").write_text(scanned)
    for mode in ("qstr", "compress", "module"):
        split = [tree / "py/makeqstrdefs.py", "split", mode, "scanned", mode, "_"]
        subprocess.run([sys.executable, *split], cwd=tmp_path, check=True)
        (filed,) = (tmp_path / mode).iterdir()
        assert filed.name.endswith(f"{module}__binding.c.{mode}")
    texts = next((tmp_path / "compress").iterdir()).read_text().splitlines()
    assert {f"too little stack for {module}", "expected bytes", "expected 64 bytes"} <= set(texts)


@pytest.mark.parametrize("folder", [native.COMMON, *MODULES])
def test_make_and_cmake_read_in_module_toml_what_tomllib_does(folder):
    def listed(key):
        script = paths.NATIVE_MODULES / "common/listed.py"
        return subprocess.check_output([sys.executable, script, key, folder], text=True).split()

    present = sorted((paths.NATIVE_MODULES / folder).glob("src/*.c"))
    present = [path for path in present if path.name != ON_DEMAND]
    assert [paths.NATIVE_MODULES / name for name in listed("sources")] == present
    assert native.sources(folder) == present
    for key, value in vars(native.Listed.read(folder)).items():
        if value and key != "sources":
            assert listed(key) == ([value] if isinstance(value, str) else value)


def test_make_builds_ristretto255_alone_through_a_link(tmp_path):
    (tmp_path / "ristretto255").symlink_to(paths.NATIVE_MODULES / "ristretto255")
    (tmp_path / "Makefile").write_text(
        f"PYTHON = {sys.executable}\nBUILD = build\nUSERMOD_DIR = ristretto255\n"
        "include ristretto255/micropython.mk\nall: $(PY_O)\n"
    )
    planned = subprocess.check_output(["make", "-n", "R255_SMALL=1"], cwd=tmp_path, text=True)
    compiled = [line.split() for line in planned.splitlines() if " -c " in line]
    names = [source.name for source in native.sources(native.COMMON, native.NATIVE)]
    assert [Path(w[-1]).name for w in compiled] == [*names, "r255_tables.c", "r255_kernels.S"]
    assert all(" ".join(native.module_flags(small=True)) in " ".join(w) for w in compiled)


def test_cmake_builds_ristretto255_alone_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "native_modules/ristretto255")
    alone = tmp_path / "link/micropython.cmake"
    _, compiled = configure_like_esp32(tmp_path, "rv32imc", "-DR255_SMALL=1", entry=alone)
    ours = {source: words for _, source, words in compiled if "native_modules" in source.parts}
    names = {source.name for source in native.sources(native.COMMON, native.NATIVE)}
    assert {source.name for source in ours} == {*names, "binding.c"}
    assert all("-DR255_SMALL" in words for source, words in ours.items() if source.name in names)


def configure_like_esp32(folder, architecture, *options, entry=None):
    """The build folder, and each (folder, source, compiler's arguments) in it."""
    target = ARCHITECTURES[architecture]
    require("cmake", "ninja-build", target.package, target.libc_package)
    modules = shutil.copytree(paths.NATIVE_MODULES, folder / "native_modules")
    # Among ESP-IDF's many include folders, some header may be named as one of ours is.
    (folder / "decoys").mkdir()
    for header in modules.glob("*/src/*.h"):
        (folder / "decoys" / header.name).write_text("#error the port's header")
    flags = " ".join([*target.flags, *target.libc_flags, "-g"])
    variables = {
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_C_COMPILER": target.compiler,
        "CMAKE_C_FLAGS": flags,
        "CMAKE_ASM_FLAGS": flags,
        "Python3_EXECUTABLE": sys.executable,
        "MICROPY_DIR": micropython.source(),
        "USER_C_MODULES": entry or modules / "micropython.cmake",
        "DECOYS": folder / "decoys",
    }
    build = folder / "build"
    command = ["cmake", "-GNinja", "-S", ROOT / "tests/support/esp32_shape", "-B", build, *options]
    subprocess.run([*command, *(f"-D{k}={v}" for k, v in variables.items())], check=True)
    compiled = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        where = words[words.index("-o") + 1].partition("CMakeFiles/")[0]
        compiled.append((where, Path(entry["file"]), words))
    return build, compiled


def level(words):
    return [word for word in words if word.startswith("-O")][-1]


def test_on_esp32_every_copy_of_our_sources_has_our_flags_and_no_other_file_has(tmp_path):
    build, compiled = configure_like_esp32(tmp_path, "rv32imc", "-DR255_COMB_IN_RAM=1")
    arithmetic = {*tmp_path.glob("native_modules/*/src/*.c"), *build.glob("r255/**/*.[cS]")}
    arithmetic.remove(tmp_path / "native_modules/pairing/src" / ON_DEMAND)
    assert sum(path.suffix == ".S" for path in arithmetic) == len(MODULES) >= 3
    for folder in ("", "main/", "extra/"):
        here = {source: words for where, source, words in compiled if where == folder}
        assert arithmetic < set(here)
        for source, words in here.items():
            if source in arithmetic:
                assert " ".join(FLAGS) in " ".join(words) and level(words) == "-O2", source
                assert "native_modules" in next(w for w in words if re.match("-I.*(src|decoys)", w))
                is_core = source.parts[-3] in ("common", "ristretto255") or "r255_" in source.name
                assert ("-DR255_COMB_IN_RAM" in words) == is_core
            elif source.name == "binding.c":
                assert level(words) == ("-Og" if folder == "main/" else "-Os")
            else:
                assert not {*FLAGS, "-Os", "-fno-lto"} & set(words), source
                assert not any("native_modules" in word or "R255" in word for word in words)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["rv32imc", "xtensawin"])
def test_on_esp32_the_linked_code_was_compiled_with_our_flags(tmp_path, architecture):
    build, _ = configure_like_esp32(tmp_path, architecture)
    subprocess.run(["ninja", micropython.JOBS, "-C", build, "micropython.elf"], check=True)
    with (build / "micropython.elf").open("rb") as file:
        elf = ELFFile(file)
        units = [unit.get_top_DIE().attributes for unit in elf.get_dwarf_info().iter_CUs()]
        made = {Path(u["DW_AT_name"].value.decode()): u["DW_AT_producer"].value for u in units}
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        defined = {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
    assert {"r255_module", "esem_module", "pairing_module"} <= defined
    assert "r255_fe_mul_kernel" in defined
    sources = {*tmp_path.glob("native_modules/*/src/*.c"), *build.glob("r255/**/*.c")}
    for source in sources - {tmp_path / "native_modules/pairing/src" / ON_DEMAND}:
        words = made[source].decode().split()
        assert level(words) == "-O2" and {f for f in FLAGS if f.startswith("-f")} <= set(words)


@pytest.mark.parametrize("home", ["boards", "modules"])
def test_the_documented_manifest_finds_the_ports_own_in_either_folder(tmp_path, home):
    page = (ROOT / "docs/guide/boards.md").read_text(encoding="utf-8")
    snippet = re.search(r"write a `manifest.py`:\s+```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "manifest.py").write_text(snippet.replace("/src/ibi", str(ROOT)))
    own = tmp_path / "nrf" / home
    own.mkdir(parents=True)
    (own / "manifest.py").write_text("module('_mkfs.py')")
    (own / "_mkfs.py").touch()
    tool = runpy.run_path(str(micropython.source() / "tools/manifestfile.py"))
    places = {"PORT_DIR": str(own.parent), "MPY_LIB_DIR": None}
    manifest = tool["ManifestFile"](tool["MODE_FREEZE"], places)
    manifest.execute(str(tmp_path / "manifest.py"))
    assert {file.target_path for file in manifest.files()} == {"_mkfs.py", *board_packages()}
