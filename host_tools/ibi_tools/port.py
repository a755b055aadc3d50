"""A serial port, opened the way that real boards need."""

import contextlib
import errno
from types import TracebackType

import serial

from ibi_tools._text import printable
from ibi_tools.errors import InputError, LinkError

__all__ = ["Port"]

_READ_SECONDS = 0.05
_WRITE_SECONDS = 5
_CHUNK = 4096


class Port:
    """A device name or any pyserial URL; None finds the one board that is plugged in.

    DTR and RTS are high while it is open: a Pico is silent without DTR, and DTR without RTS holds
    an ESP32 in its ROM loader.
    """

    def __init__(
        self, name: str | None = None, *, baud: int = 115200, dtr: bool = True, rts: bool = True
    ) -> None:
        self.name = _only_board() if name is None else name
        try:
            self._serial = serial.serial_for_url(
                self.name,
                baudrate=baud,
                timeout=_READ_SECONDS,
                write_timeout=None if self.name.startswith("rfc2217:") else _WRITE_SECONDS,
                exclusive=True,
                do_not_open=True,
            )
            self._serial.dtr, self._serial.rts = dtr, rts
            self._serial.open()
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"Cannot use the port {self.name}: {error}. Give a device or a pyserial URL."
            ) from None
        except OSError as error:
            raise LinkError(_why_not_open(self.name, error)) from None

    def read(self) -> bytes:
        """What has arrived, waiting a twentieth of a second for the first byte."""
        try:
            data = self._serial.read(1)
            # On a socket, in_waiting is only ever 0 or 1.
            while data and len(data) < _CHUNK and (waiting := self._serial.in_waiting):
                data += self._serial.read(min(waiting, _CHUNK))
        except OSError as error:
            raise self._lost(error) from None
        return bytes(data)

    def write(self, data: bytes) -> None:
        # MicroPython's USB stack stalls on a transfer that is a multiple of 64 bytes.
        parts = (data,) if len(data) % 64 else (data[:-1], data[-1:])
        try:
            for part in parts:
                self._serial.write(part)
        except OSError as error:
            raise self._lost(error) from None

    def close(self) -> None:
        # Dropping DTR first would reset an ESP32. Both calls raise once a USB board has gone.
        with contextlib.suppress(OSError):
            self._serial.rts = False
        with contextlib.suppress(OSError):
            self._serial.close()

    def __enter__(self) -> "Port":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def _lost(self, error: OSError) -> LinkError:
        return LinkError(f"The link to {self.name} failed: {error}. Check the cable and try again.")


def _only_board() -> str:
    from serial.tools import list_ports

    names = sorted(port.device for port in list_ports.comports() if port.vid is not None)
    if not names:
        raise LinkError("No board is plugged in. Plug one in, or name a port with --port.")
    if len(names) > 1:
        raise InputError(
            f"Several boards are plugged in: {', '.join(names)}. Choose one with --port."
        )
    return names[0]


def _why_not_open(name: str, error: OSError) -> str:
    # On Windows pyserial gives only text, and "access denied" there means busy.
    text = str(error)
    if error.errno == errno.ENOENT or "FileNotFoundError" in text:
        return f"There is no port {name}. Check the cable and the name."
    if error.errno in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return f"{name} is busy. Close the program that has it open."
    if error.errno in (errno.EACCES, errno.EPERM):
        return (
            f"No permission to open {name}. Join its group, as with "
            "`sudo usermod -aG dialout $USER`, and log in again."
        )
    return f"Cannot open {name}: {printable(text)}. Check that it is a board's serial port."
