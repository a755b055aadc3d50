"""Signatures with a known answer. The same text runs on CPython, where libsodium gives it."""

import binascii

from lib_ibi import pack_identity, signatures
from lib_ibi._group import group


def self_test() -> str:
    usk, signed = bytes(range(31)) + b"\x01" + group.H, b""
    for name in ("direct", "esem"):
        signer = signatures.Signer(
            signatures.VARIANTS[name], group.J, pack_identity("self-test"), usk, b"", bytes
        )
        signed += signer.sign(bytes(range(100)))
    return binascii.hexlify(group.sha512(signed)[:32]).decode()
