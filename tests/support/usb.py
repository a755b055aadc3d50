"""What the operating system says is plugged in."""

from types import SimpleNamespace

from serial.tools import list_ports


def usb(device, vid=0x2E8A, pid=5, serial_number="e660", location="1-2:1.0"):
    return SimpleNamespace(
        device=device, vid=vid, pid=pid, serial_number=serial_number, location=location
    )


def plugged(monkeypatch, *ports):
    """Returns the list, for the test to change."""
    ports = list(ports)
    monkeypatch.setattr(list_ports, "comports", lambda: list(ports))
    return ports
