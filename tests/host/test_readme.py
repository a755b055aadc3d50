"""Every command that the README shows, run as it is written there. Only ports are replaced."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from ibi_tools._flashing import boot_drive as _boot_drive
from ibi_tools.emulate import emulate
from support.checkout import ROOT, copy_of_checkout
from support.cli import ibi
from support.images import boot_drive
from support.running import IBI, logged, started
from support.usb import plugged

# Inline code is a command if one of these starts it and more follows.
PROGRAMS = "apt|apt-get|brew|conda|dnf|git|ibi|make|mpremote|pip|pipx|python3?|sudo|uv|winget"
PORT = "/dev/ttyACM0"
NOT_RUN = {
    "make test": "it runs this test",
    "make test-full": "it runs this test",
    "sudo apt install libsodium23": "it changes the system; make test installs the same package",
    "sudo dnf install libsodium": "it needs Fedora",
    "brew install libsodium": "it needs macOS",
}
QUICK = re.compile(r"ibi (flash|kgc|provision|verify|doctor|emulate|energy|gateway) ")


def scripts(markdown):
    """A code block's commands run in order, in one folder. An inline command stands alone."""
    found = []
    for token in MarkdownIt().enable("table").parse(markdown):
        if token.type in ("code_block", "fence") and token.info != "python":
            lines = token.content.replace("\\\n", "").splitlines()
            found.append([re.sub(r"(^|\s+)#.*", "", line) for line in lines])
        for code in (c.content for c in token.children or () if c.type == "code_inline"):
            if re.match(rf"({PROGRAMS}) \S", code):
                found.append([code])
    return list(dict.fromkeys(tuple(filter(None, script)) for script in found))


SHOWN = scripts((ROOT / "README.md").read_text(encoding="utf-8"))


def cases():
    runnable = (tuple(c for c in script if c not in NOT_RUN) for script in SHOWN)
    for script in dict.fromkeys(filter(None, runnable)):
        quick = all(QUICK.match(f"{command} ") for command in script)
        yield pytest.param(script, id=script[0], marks=() if quick else pytest.mark.slow)


@pytest.fixture
def clone(monkeypatch, tmp_path):
    """A user's clone, with no real board in reach and a blank Pico's drive mounted."""
    monkeypatch.chdir(copy_of_checkout(tmp_path / "clone"))
    monkeypatch.setenv("IBI_PASSPHRASE", "what the user would type")
    plugged(monkeypatch)
    monkeypatch.setattr(_boot_drive, "_volumes", lambda: [tmp_path / "RPI-RP2"])
    monkeypatch.setattr(_boot_drive, "unmounted", list)
    boot_drive(tmp_path / "RPI-RP2")


def run(command, port, tmp_path):
    program, *arguments = shlex.split(command.replace(PORT, port))
    if (program, arguments[0]) == ("ibi", "emulate"):
        with started(*IBI, *arguments) as process:
            assert os.path.exists(process.stdout.readline().removeprefix("port: ").strip())
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
    elif (program, arguments[0]) == ("ibi", "gateway"):
        arguments[-1] = "127.0.0.1:0"
        with started(*IBI, *arguments) as process:
            address = logged(process, "listening")["port"]
            ibi("kgc", "issue", "kgc", "node", "--out", "node.key")
            ibi(
                *"send --key node.key --trust kgc/trust.json --to gateway --udp".split(),
                address,
                "1",
            )
            assert logged(process, "message")["name"] == "node"
    elif program == "ibi":
        ibi(*arguments)
    else:  # in a new environment, so that pip leaves the tests' own alone
        subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
        env = {**os.environ, "PATH": f"{tmp_path}/venv/bin{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(command.replace(PORT, port), shell=True, check=True, env=env)


def issue_the_keys_shown_before(script):
    """A reader's key centre has these by then, and refuses a name that comes again."""
    ibi("kgc", "init", "kgc")
    before = "\n".join(command for shown in SHOWN[: SHOWN.index(script)] for command in shown)
    for name in re.findall(r"(?:--name|kgc issue kgc) (\S+)", before):
        ibi("kgc", "issue", "kgc", name, "--out", f"{name}.key")


@pytest.mark.parametrize("script", list(cases()))
def test_a_command_succeeds_as_it_is_written(script, clone, tmp_path):
    text, port = "\n".join(script), PORT
    if re.search(r"(?<!ibi)(?<!init) kgc\b", text) and "kgc init" not in text:
        issue_the_keys_shown_before(script)
    if "mine.py" in text:
        Path("mine.py").write_text("def bench_sum():\n    return sum(range(9))\n")
    with contextlib.ExitStack() as stack:
        if PORT in text:
            port = stack.enter_context(emulate("pico", stock=True)).port
        for command in script:
            run(command, port, tmp_path)


def test_only_commands_that_are_shown_are_excused():
    assert set(NOT_RUN) < {command for script in SHOWN for command in script}


def test_commands_are_found_wherever_markdown_puts_code():
    page = (
        "Run `ibi a`, not `ibi` or `a b`.\n\n    ibi b  # why\n\n    c \\\n    d\n\n"
        "| x |\n|---|\n| `make e` |\n\n```sh\nf\n```\n```python\ng\n```\n- `pip\n  h`\n"
    )
    assert scripts(page) == [("ibi a",), ("ibi b", "c d"), ("make e",), ("f",), ("pip h",)]
