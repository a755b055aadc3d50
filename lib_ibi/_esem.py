"""The seam for ESEM's signer: the native module on a board, and libsodium on a host."""

import sys

TYPE_CHECKING = False

if TYPE_CHECKING or sys.implementation.name == "micropython":
    import esem
else:
    from lib_ibi import _esem_sodium as esem

__all__ = ["esem"]
