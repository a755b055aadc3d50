"""MicroPython's raw REPL.

mpremote's transport opens the port its own way, tries once, and can wait for ever on a board that
keeps printing. Here every step has a deadline, and no code that was sent appears in an error.
"""

import time

from ibi_tools._link import Noise, deadline_after
from ibi_tools._text import printable
from ibi_tools.errors import InputError, LinkError
from ibi_tools.port import Port

_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D, _CTRL_E = (bytes((code,)) for code in range(1, 6))
_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
_PROMPT = b">>> "
_REBOOTED = b"soft reboot\r\n"
_STOP_SECONDS, _RETRY_SECONDS = 0.2, 0.5
_MAX_OUTPUT = 2**20


class BoardError(LinkError):
    """Code raised an exception on the board; `exception` is the traceback's last line."""

    def __init__(self, port: str, traceback: bytes) -> None:
        last = traceback.decode(errors="replace").strip().rpartition("\n")[2]
        self.exception = printable(last[:200])
        self.out_of_memory = last.startswith(("MemoryError", "OSError: [Errno 12]"))
        super().__init__(f"{port} reported {self.exception}. Reset the board and try again.")


def garbled() -> LinkError:
    return LinkError("The board's description of itself was garbled. Check the cable; try again.")


def too_old(port: str, what: str) -> InputError:
    return InputError(
        f"{port} runs {what}, and ibi needs 1.24 or later. Get a current image from "
        "micropython.org, and write it with `ibi flash --firmware FILE`."
    )


class Repl:
    """Each call has `timeout` seconds."""

    def __init__(self, port: Port, timeout: float) -> None:
        self._port, self._timeout = port, timeout
        self._noise = Noise(port.name)
        self._received = b""

    def interrupt(self) -> None:
        """Stop whatever runs and enter raw mode. Just after a reset, that takes several tries."""
        deadline = deadline_after(self._timeout)
        self._received = b""
        while time.monotonic() < deadline:
            self._port.write(_CTRL_C + _CTRL_C + _CTRL_B)  # Ctrl-B: raw mode shows no prompt
            # A program that is still reading would swallow the Ctrl-A.
            self._read_through(_PROMPT, time.monotonic() + _STOP_SECONDS)
            self._port.write(_CTRL_A)
            until = min(deadline, time.monotonic() + _RETRY_SECONDS)
            if self._read_through(_BANNER, until) is not None:
                return
        raise self._silent()

    def enter(self) -> None:
        """Raw mode in a fresh interpreter. A soft reset from there skips main.py."""
        self.interrupt()
        self._port.write(_CTRL_D)
        self._expect(_REBOOTED)
        self._expect(_BANNER)

    def restart(self) -> None:
        """From raw mode, reset the board so that main.py runs."""
        self._port.write(_CTRL_B)
        self._expect(_PROMPT)
        self._port.write(_CTRL_D)
        self._expect(_REBOOTED)

    def run(self, code: str) -> str:
        """What the code prints, or BoardError."""
        self.start(code)
        return self.finish()

    def facts(self, code: str, *required: str) -> dict[str, str]:
        """The lines of `name=value` that the code prints, as the board gave them."""
        pairs = (line.partition("=") for line in self.run(code).split("\n"))
        said = {name: value for name, equals, value in pairs if equals}
        if not said.keys() >= set(required):
            raise garbled()
        return said

    def finish(self) -> str:
        """Wait for code that was started."""
        output, traceback = self._expect(_CTRL_D), self._expect(_CTRL_D)
        self._expect(b">")
        if traceback:
            raise BoardError(self._port.name, traceback)
        return output.decode(errors="replace").replace("\r\n", "\n")

    def listen(self) -> bytes:
        """What code that was started, and should not end, has printed. BoardError if it fails."""
        self._received += self._port.read()
        if _CTRL_D in self._received:
            self.finish()
            raise garbled()
        printed, self._received = self._received, b""
        return printed

    def start(self, code: str) -> None:
        """Send code in raw-paste mode, whose flow control keeps it from overrunning the board."""
        self._port.write(_CTRL_E + b"A" + _CTRL_A)
        self._expect_raw_paste()
        step = window = int.from_bytes(self._next_byte() + self._next_byte(), "little")
        data = code.encode()
        deadline = deadline_after(self._timeout)
        while data:
            if time.monotonic() > deadline:
                raise self._silent()
            if window:
                self._port.write(data[:window])
                data, window = data[window:], max(window - len(data), 0)
            elif (byte := self._next_byte()) == _CTRL_A:
                window = step
            elif byte == _CTRL_D:  # the board has given up, and will say why
                self._port.write(_CTRL_D)
                return
        self._port.write(_CTRL_D)
        self._expect(_CTRL_D)

    def _expect_raw_paste(self) -> None:
        # Before 1.14 there was no such mode, and the request's Ctrl-A brings the banner again.
        deadline, seen = deadline_after(self._timeout), b""
        while not seen.endswith(b"R\x01"):
            if seen.endswith(_BANNER):
                raise too_old(self._port.name, "a MicroPython from before 1.14")
            if time.monotonic() > deadline:
                raise self._silent()
            seen = seen[-len(_BANNER) :] + self._next_byte()

    def _next_byte(self) -> bytes:
        deadline = deadline_after(self._timeout)
        while not self._received:
            if time.monotonic() > deadline:
                raise self._silent()
            self._received = self._port.read()
        byte, self._received = self._received[:1], self._received[1:]
        return byte

    def _expect(self, ending: bytes) -> bytes:
        before = self._read_through(ending, deadline_after(self._timeout))
        if before is None:
            raise self._silent()
        return before

    def _read_through(self, ending: bytes, deadline: float) -> bytes | None:
        while ending not in self._received:
            if time.monotonic() >= deadline:
                return None
            data = self._port.read()
            self._noise.hear(data)
            self._received = (self._received + data)[-_MAX_OUTPUT:]
        before, _, self._received = self._received.partition(ending)
        return before

    def _silent(self) -> LinkError:
        return self._noise.error(
            f"MicroPython's REPL on {self._port.name} gave no answer within {self._timeout:g} s. "
            "Check that it is the board's port and that the board runs MicroPython, then reset it."
        )
