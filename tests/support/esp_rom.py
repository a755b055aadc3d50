"""An ESP32's serial loader, and the stub that esptool uploads to it, at the far end of a pty."""

import hashlib
import struct
import zlib

from support.images import ESP_CHIPS

_FLASH_BEGIN, _FLASH_DATA, _MEM_END, _SYNC, _READ_REG = 2, 3, 6, 8, 0x0A
_DEFLATE_BEGIN, _DEFLATE_DATA, _MD5, _SECURITY_INFO = 0x10, 0x11, 0x13, 0x14
_ERASE_FLASH, _READ_FLASH = 0xD0, 0xD2
_SECTOR = 4096

# The SPI controller's first data word, where the flash chip's id arrives.
_SPI_DATA = (0x3FF42080, 0x60002058, 0x60003058)
# What marks the first ESP32, and what esptool works its crystal out from.
_ESP32 = {0x40001000: 0x00F01D83, 0x3FF40014: 347, 0x3FF5A010: 100, 0x3FF5F06C: 1024 << 7}


class EspRom:
    """A `react` for `far_end`. A `worn` flash stores one byte wrong."""

    def __init__(self, chip="esp32", megabytes=4, worn=False):
        self.flash = bytearray(b"\xff" * (megabytes << 20))
        self._chip, self._worn = chip, worn
        self._registers = dict.fromkeys(_SPI_DATA, 0x40EF | (19 + megabytes.bit_length()) << 16)
        self._registers |= _ESP32 if chip == "esp32" else {0x60000014: 347}
        self._stub, self._received = False, b""

    def __call__(self, came):
        *packets, self._received = (self._received + came).split(b"\xc0")
        packets = [p.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb") for p in packets]
        # Shorter ones acknowledge what was read.
        answers = [a for p in packets if len(p) >= 8 for a in self._answer(p[1], p[8:])]
        escaped = (a.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") for a in answers)
        return b"".join(b"\xc0" + answer + b"\xc0" for answer in escaped)

    def _answer(self, command, body):
        def reply(data=b"", value=0, status=b"\0\0"):
            data += status if self._stub else status + b"\0\0"
            return struct.pack("<BBHI", 1, command, len(data), value) + data

        first, second, _, fourth = struct.unpack_from("<4I", body + bytes(16))
        if command == _SYNC:  # a pty has no reset line, so each new connection is the reset
            self._stub = False
            return [reply(value=0x20120707)] * 8
        if command == _READ_REG:
            return [reply(value=self._registers.get(first, 0))]
        if command == _SECURITY_INFO:
            if self._chip == "esp32":
                return [reply(status=b"\1\5")]
            return [reply(struct.pack("<12xII", ESP_CHIPS[self._chip][0], 0))]
        if command == _MEM_END and not self._stub:
            started = [reply(), b"OHAI"]
            self._stub = True
            return started
        if command in (_MD5, _READ_FLASH):
            data = bytes(self.flash[first : first + second])
            digest = hashlib.md5(data).digest()
            return [reply(digest)] if command == _MD5 else [reply(), data, digest]
        if command == _ERASE_FLASH:
            self.flash[:] = b"\xff" * len(self.flash)
        elif command in (_FLASH_BEGIN, _DEFLATE_BEGIN):
            self._at, self._inflater = fourth, zlib.decompressobj()
            size = -(-first // _SECTOR) * _SECTOR
            self.flash[fourth : fourth + size] = b"\xff" * size
        elif command in (_FLASH_DATA, _DEFLATE_DATA):
            data = body[16:] if command == _FLASH_DATA else self._inflater.decompress(body[16:])
            self.flash[self._at : self._at + len(data)] = data
            self.flash[self._at] ^= self._worn
            self._at += len(data)
        return [reply()]
