"""What src/fp.h needs to know of p."""

from .curves import Curve


def source(curve: Curve) -> str:
    values = {
        "P": curve.integer(curve.p),
        "ONE": curve.fp(1),
        "R2": curve.fp(1 << 32 * curve.limbs),
        "R3": curve.fp(1 << 64 * curve.limbs),
    }
    lines = [f"PRIVATE const fp FP_{name} = {value};\n" for name, value in values.items()]
    return "".join(lines) + f"#define FP_P_INVERSE {-pow(curve.p, -1, 2**32) % 2**32:#x}u\n"
