"""The one seam: `group` is the native module on a board and libsodium on a host."""

import sys

TYPE_CHECKING = False
_INTERFACE = 1

if TYPE_CHECKING or sys.implementation.name == "micropython":
    import ristretto255 as group

    if group.INTERFACE < _INTERFACE:
        raise ImportError("the ristretto255 module is older than lib_ibi: update the firmware")
else:
    from lib_ibi import _sodium as group

__all__ = ["group"]
