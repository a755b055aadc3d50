import os
import subprocess
import sys
import tomllib

import pytest

from ibi_tools import _boot_drive, _system
from support.checkout import ROOT
from support.cli import ibi
from support.desk import desk
from support.line import far_end
from support.repl import PATIENCE
from support.usb import plugged, usb


@pytest.fixture(autouse=True)
def ports(monkeypatch):
    monkeypatch.setattr(_system, "missing", lambda *_: [])
    monkeypatch.setattr(_boot_drive, "boot_drives", list)
    return plugged(monkeypatch)


def doctor(*options, status=0):
    """The last finding of each check."""
    said = ibi("doctor", "--json", *options, status=status).json
    assert said["ok"] == (status == 0)
    return {row["check"]: f"{row['status']}: {row['detail']}" for row in said["checks"]}


def test_the_version_is_the_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert ibi("--version").out == f"ibi {project['version']}\n"


def test_a_machine_without_a_board_is_healthy():
    found = doctor()
    assert found["libsodium"].startswith("ok: 1.") and found["esptool"].startswith("ok: 5.")
    assert found["board"].startswith("note: No board")
    assert "libsodium" in ibi("doctor").out


def test_a_missing_compiler_is_a_note_that_names_its_package(monkeypatch):
    monkeypatch.setattr(_system, "missing", lambda *_: ["gcc-xtensa-lx106"])
    rows = [row for row in ibi("doctor", "--json").json["checks"] if row["check"] == "toolchains"]
    assert all(row["status"] == "note" and "gcc-xtensa-lx106" in row["detail"] for row in rows)
    assert "--arch xtensawin" in rows[0]["detail"]


def test_a_missing_libsodium_is_a_problem_and_the_rest_is_still_checked():
    code = (
        "import ctypes.util, serial.tools.list_ports as ports\n"
        "ctypes.util.find_library, ports.comports = lambda _: None, list\n"
        "from ibi_tools._cli import main\nmain()"
    )
    command = [sys.executable, "-c", code, "doctor", "--port", "loop://"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "")
    assert "apt install libsodium23" in done.stdout and "toolchains" in done.stdout


def test_a_forbidden_port_is_a_problem_and_its_serial_number_stays_text(ports, monkeypatch):
    ports += [usb("COM1"), usb("COM2", serial_number="\x1b[2J")]
    monkeypatch.setattr(os, "access", lambda path, _: path != "COM2")
    found = doctor(status=3)
    assert "usermod" in found["permissions"] and "Several" in found["board"]
    assert found["ports"].endswith(r"\x1b[2J")


def test_a_board_in_its_rom_loader_is_a_problem():
    with far_end(lambda _: b"waiting for download\r\n") as port:
        assert "ROM loader" in doctor("--port", port, "--timeout", 0.2, status=3)["board"]


def test_the_only_board_is_asked_and_left_running(ports, centre):
    with desk() as board:
        board.port.close()
        ports.append(usb(board.port.name))
        assert "built in, but no agent" in doctor("--timeout", PATIENCE)["board"]
        ibi("provision", "--kgc", centre.folder, "--name", "pump-01", "--timeout", PATIENCE)
        assert 'claims to be "pump-01"' in doctor("--timeout", PATIENCE)["board"]
        ibi("verify", "--trust", centre.trust_path, "--timeout", PATIENCE)
