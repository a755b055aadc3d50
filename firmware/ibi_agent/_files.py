"""File access that a power cut cannot leave half done."""

import errno
import os

from lib_ibi._group import group


def path(name: str) -> str:
    """Our files lie beside main.py, in the folder where the board starts."""
    folder: str = os.getcwd()
    return name if name.startswith("/") else folder.rstrip("/") + "/" + name


def read(name: str, limit: int) -> bytearray | None:
    """At most `limit` bytes in a buffer that can be wiped, or None if there is no such file."""
    try:
        data = bytearray(min(os.stat(path(name))[6], limit))
    except OSError as error:
        if error.errno == errno.ENOENT:
            return None
        raise
    with open(path(name), "rb") as file:
        file.readinto(data)
    return data


def write(name: str, data: bytes | bytearray) -> None:
    """Write beside the file, read back, then rename: littlefs renames atomically."""
    temporary = name + ".new"
    file = open(path(temporary), "wb")
    try:
        with file:
            file.write(data)
        copy = read(temporary, len(data) + 1) or bytearray()
        same = group.equal(copy, data)
        group.wipe(copy)
        if not same:
            raise OSError(errno.EIO)
    except OSError:
        os.remove(path(temporary))  # it may hold part of a key
        raise
    os.rename(path(temporary), path(name))
    if hasattr(os, "sync"):
        os.sync()
