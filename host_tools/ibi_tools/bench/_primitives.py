"""Single calls of the group's native module."""

from collections.abc import Callable
from random import Random

from ibi_tools.bench._operation import Operation
from lib_ibi._group import group


def _scalar(random: Random) -> bytes:
    return group.scalar_reduce(random.randbytes(64))


def _point(random: Random) -> bytes:
    return group.base_mult(_scalar(random))


def _bytes(size: int) -> Callable[[Random], bytes]:
    return lambda random: random.randbytes(size)


def _primitive(function: str, *kinds: Callable[[Random], bytes], call: str = "") -> Operation:
    names = "abc"[: len(kinds)]
    return Operation(
        f"f({call or ', '.join(names)})",
        lambda random: {name: kind(random) for name, kind in zip(names, kinds, strict=True)},
        f"f, G = group.{function}, group.G",
    )


OPERATIONS = {
    "base_mult": _primitive("base_mult", _scalar),
    "twin_mult": _primitive("base_mult", _scalar, _scalar),
    "var_mult": _primitive("mult", _scalar, _point),
    "double_mult": _primitive(
        "multi_mult_vartime", _scalar, _scalar, _point, call="(a, b), (G, c)"
    ),
    "point_add": _primitive("point_add", _point, _point),
    "point_from_hash": _primitive("point_from_hash", _bytes(64)),
    "mul_add": _primitive("scalar_mul_add", _scalar, _scalar, _scalar),
    "scalar_reduce": _primitive("scalar_reduce", _bytes(64)),
    "sha512": _primitive("sha512", _bytes(64)),
}
