"""The keys that an identity may have beside the one for identification."""

from lib_ibi._schemes import Scheme


def schemes(role: str) -> dict[str, Scheme]:
    from lib_ibi.signatures import VARIANTS

    return {"signing": VARIANTS}[role]
