"""What `make dist` builds, and installing it away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ibi_tools import _dist, _paths, _payload
from ibi_tools._architectures import ARCHITECTURES
from ibi_tools._cache import write_tree
from ibi_tools._native import OPTIONAL
from ibi_tools.build import build_module
from ibi_tools.emulate import emulate
from ibi_tools.errors import InputError
from ibi_tools.port import Port
from support.checkout import ROOT
from support.desk import Centre, Desk


def install(requirement, folder):
    """A function that runs the `ibi` of a new virtual environment."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], check=True)

    def ibi(*arguments, **variables):
        env = {**os.environ, "PYTHONPATH": "", **variables}
        command = [folder / "venv/bin/ibi", *arguments]
        return subprocess.check_output(command, cwd=folder, env=env, text=True)

    return ibi


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return _dist.write_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel"))


def test_stock_mpremote_installs_the_mip_package(tmp_path):
    package = _dist.write_mip(tmp_path, "rv32imc")
    assert package == tmp_path / "rv32imc_6.3/package.json"
    centre = Centre.new(tmp_path / "kgc")
    with emulate("qemu-rv32", stock=True) as running:
        mpremote = [sys.executable, "-m", "mpremote", "connect", running.port]
        subprocess.run([*mpremote, "mip", "install", package], check=True)
        code = "import ibi_agent, ristretto255; print(ibi_agent.__file__, ristretto255.BACKEND)"
        printed = subprocess.check_output([*mpremote, "exec", code], text=True)
        assert printed.split() == ["/lib/ibi_agent/__init__.mpy", "rv32"]
        with Port(running.port) as port:
            Desk(port).provision(centre.issue("pump-01"))
            assert Desk(port).verify(centre).accepted


def test_an_optional_module_has_a_mip_package_of_its_own_and_no_small_form(tmp_path):
    package = _dist.write_mip(tmp_path, "armv6m", "esem")
    assert package == tmp_path / "armv6m_6.3_esem/package.json"
    assert json.loads(package.read_text())["urls"] == [["esem.mpy", "esem.mpy"]]
    built = build_module("armv6m", module="esem")
    assert package.with_name("esem.mpy").read_bytes() == built.read_bytes()
    with pytest.raises(InputError, match="without --small"):
        build_module("armv6m", small=True, module="esem")
    with pytest.raises(InputError, match="Choose one of: ristretto255, esem"):
        build_module("armv6m", module="../esem")


def test_a_prebuilt_module_needs_no_compiler(monkeypatch, tmp_path):
    write_tree(tmp_path, {"armv6m_6.3_small/ristretto255.mpy": b"prebuilt"})
    monkeypatch.setattr(_paths, "PREBUILT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert build_module("ARMV6M", small=True).read_bytes() == b"prebuilt"


@pytest.mark.slow
def test_the_wheel_carries_every_architecture_and_the_sources(wheel):
    with zipfile.ZipFile(wheel) as archive:
        data = zipfile.Path(archive, "ibi_tools/data/")
        for name in ARCHITECTURES:
            for small in (False, True):
                file = data / "mpy" / _payload.folder_name(name, small=small) / "ristretto255.mpy"
                assert file.read_bytes() == build_module(name, small=small).read_bytes()
            for module in OPTIONAL:
                file = data / "mpy" / _payload.folder_name(name) / f"{module}.mpy"
                assert file.read_bytes() == build_module(name, module=module).read_bytes()
        for name, contents in _payload.bytecode().items():
            assert (data / "mpy/bytecode" / name).read_bytes() == contents
        listing = ["git", "ls-files", "boards", "firmware", "native_modules"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).split():
            assert (data / name).read_bytes() == (ROOT / name).read_bytes()


@pytest.mark.slow
def test_the_demo_passes_from_the_wheel(from_wheel):
    document = json.loads(from_wheel("demo", "--json"))
    assert (document["accepted"], document["runtime"]) == (True, "micropython")


@pytest.mark.slow
def test_the_demo_passes_from_a_git_url_and_the_module_is_built_at_first_use(tmp_path):
    ibi = install(f"git+{ROOT.as_uri()}", tmp_path)
    document = json.loads(ibi("demo", "--json"))
    assert (document["accepted"], document["runtime"]) == (True, "micropython")
    built = Path(ibi("build", "--arch", "armv6m").strip())
    assert built.is_relative_to(_paths.cache_dir()) and built.read_bytes().startswith(b"M\x06")


@pytest.mark.slow
def test_the_wheel_provisions_a_stock_pico_with_no_compiler(from_wheel, tmp_path):
    bare = {"PATH": str(tmp_path / "no-programs"), "IBI_CACHE": str(tmp_path / "cache")}
    assert not shutil.which("gcc", path=bare["PATH"])
    kgc = tmp_path / "kgc"
    from_wheel("kgc", "init", kgc, "--no-passphrase", **bare)
    with emulate("pico", stock=True) as running:
        port = ("--port", running.port, "--timeout", "120")
        from_wheel("provision", *port, "--kgc", kgc, "--name", "pump-01", **bare)
        verdict = from_wheel("verify", *port, "--trust", kgc / "trust.json", "--json", **bare)
    assert (json.loads(verdict)["accepted"], json.loads(verdict)["name"]) == (True, "pump-01")
    assert not (tmp_path / "cache").exists()
