"""CRC-32 for ports whose binascii lacks it."""


def crc32(data: bytes) -> int:
    # In halves, so that no step allocates a long integer.
    high = low = 0xFFFF
    for byte in data:
        low ^= byte
        for _ in range(8):
            carry = low & 1
            low = low >> 1 | (high & 1) << 15
            high >>= 1
            if carry:
                high ^= 0xEDB8
                low ^= 0x8320
    return (high ^ 0xFFFF) << 16 | low ^ 0xFFFF
