"""Small firmware images in the real formats, and a folder that plays a boot drive."""

import functools
import hashlib
import operator
import random
import struct

RP2040, ABSOLUTE, RP2350_ARM, RP2350_RISCV = 0xE48BFF56, 0xE48BFF57, 0xE48BFF59, 0xE48BFF5A
XIP = 0x1000_0000
PICO_FILES = range(XIP + 640 * 1024, XIP + 2048 * 1024)

ESP_CHIPS = {"esp32": (0, 0x1000), "esp32s3": (9, 0), "esp32c3": (5, 0), "esp32c6": (13, 0)}
ESP_CHIPS |= {"esp32s2": (2, 0x1000), "esp32c5": (23, 0x2000)}
ESP_FILES = range(0x20_0000, 0x40_0000)


def uf2_block(address, payload, number, total, family, flags=0x2000):
    words = 0x0A324655, 0x9E5D5157, flags, address, len(payload), number, total, family
    return struct.pack("<8I", *words) + payload.ljust(476, b"\0") + struct.pack("<I", 0x0AB16F30)


def uf2(family=RP2040, files=PICO_FILES, also_at=()):
    """Five pages, with binary info that names the filesystem, and one more at each `also_at`."""
    program = bytearray(random.Random(family).randbytes(5 * 256))
    if files:
        struct.pack_into("<5I", program, 0x120, 0x7188EBF2, XIP + 0x200, XIP + 0x204, 0, 0xE71AA390)
        struct.pack_into("<I", program, 0x200, XIP + 0x2F8)
        struct.pack_into("<H2s3I", program, 0x2F8, 7, b"MP", XIP + 0x400, files.start, len(files))
        program[0x400:0x40C] = b"MicroPython\0"
    pages = {XIP + at: program[at : at + 256] for at in range(0, len(program), 256)}
    pages |= {address: bytes(256) for address in also_at}
    first = b"" if family == RP2040 else uf2_block(0x10FFFF00, b"\xef" * 256, 0, 2, ABSOLUTE)
    blocks = (uf2_block(*page, n, len(pages), family) for n, page in enumerate(pages.items()))
    return first + b"".join(blocks)


def pages_of(data):
    """What a boot ROM would write, by address."""
    blocks = (data[at : at + 512] for at in range(0, len(data), 512))
    return {struct.unpack_from("<I", block, 12)[0]: block[32:288] for block in blocks}


def boot_drive(folder, board_id="RPI-RP2"):
    folder.mkdir(exist_ok=True, parents=True)
    text = f"UF2 Bootloader v3.0\r\nModel: Raspberry Pi RP2\r\nBoard-ID: {board_id}\r\n"
    (folder / "INFO_UF2.TXT").write_text(text)
    return folder


def esp_program(chip, seed=0):
    code = random.Random(seed).randbytes(1000)
    data = struct.pack("<4BI4xH9xB", 0xE9, 1, 2, 0x20, 0x40080000, ESP_CHIPS[chip][0], 1)
    data += struct.pack("<II", 0x40080000, len(code)) + code
    data += bytes(15 - len(data) % 16) + bytes([functools.reduce(operator.xor, code, 0xEF)])
    return data + hashlib.sha256(data).digest()


def esp_table(files=ESP_FILES, label=b"vfs"):
    """Without a `label` the filesystem has no partition, and is what follows the last."""
    rows = [(1, 2, 0x9000, 0x6000, b"nvs"), (0, 0, 0x10000, files.start - 0x10000, b"factory")]
    rows += [(1, 0x81, files.start, len(files), label)] if label else []
    table = b"".join(struct.pack("<2sBBII16sI", b"\xaa\x50", *row, 0) for row in rows)
    return (table + b"\xeb\xeb" + b"\xff" * 14 + hashlib.md5(table).digest()).ljust(0xC00, b"\xff")


def esp_image(chip="esp32", **table):
    offset = ESP_CHIPS[chip][1]
    image = esp_program(chip).ljust(0x8000 - offset, b"\xff") + esp_table(**table)
    return image.ljust(0x10000 - offset, b"\xff") + esp_program(chip, 1)
