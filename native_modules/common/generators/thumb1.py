"""Carry chains, products and squares for ARMv6-M, which multiplies limbs as 16-bit halves."""

from .assembly import Listing
from .sequences import paired

LOW = ["r0", "r1", "r2", "r3"]
WINDOW = ["r4", "r5", "r6", "r7"]
HIGH = ["r8", "r9", "r10", "r11", "r12", "lr"]
EVEN, ODD = HIGH[0::2], HIGH[1::2]  # the low and the high halves of three limbs


def chain(asm: Listing, ops: str, targets: list[str], sources: list[str]) -> None:
    """A carry chain: the first of `ops` on the first limb, and the last on the others."""
    for i, (target, source) in enumerate(paired(targets, sources)):
        asm(f"{ops.split()[-1 if i else 0]} {target}, {source}")


def split(asm: Listing, limbs: list[str], scratch: str) -> None:
    for limb, (even, odd) in paired(limbs, paired(EVEN, ODD)):
        asm(f"uxth {scratch}, {limb}; mov {even}, {scratch}; lsrs {limb}, #16; mov {odd}, {limb}")


def shift_up(asm: Listing, limbs: list[str], count: int, spill: list[str]) -> None:
    """Each register becomes the next higher limb of the number shifted left by `count`.

    spill[0] has what the limb above leaves in the highest; spill[-1] gets the new lowest limb.
    """
    for limb, above, below in zip(reversed(limbs), spill, spill[1:]):
        asm(f"lsls {below}, {limb}, #{count}; lsrs {limb}, #{32 - count}; orrs {limb}, {above}")


def multiply_128(asm: Listing) -> None:
    """{r1, r5, r6, r7} times the four limbs at r0: low half to [sp], high half to r4-r7.

    Products of a low and a high half-limb lie 16 bits off the limb grid. They are summed first,
    shifted once, and start the sum of the others. A product is at most 2^32 - 2^17 + 1, so the
    last of a row can take in two carries without overflow.
    """
    window = WINDOW[1:] + WINDOW[:1]  # in register order after three slides

    def row(a_half: int, b_half: int, *, first: bool = False) -> None:
        asm(f"ldrh r3, [r0, #{2 * b_half}]")
        for i, total in enumerate(window):
            t = total if first else "r2"
            if i:
                asm(f"mov {t}, {(ODD if a_half else EVEN)[i - 1]}")
            else:
                asm(f"lsrs {t}, r1, #16" if a_half else f"uxth {t}, r1")
            asm(f"muls {t}, r3")
            if not first:
                asm(f"{'adcs' if i else 'adds'} {total}, r2")

    def slide(offset: int) -> None:
        asm(f"str {window[0]}, [sp, #{offset}]; movs {window[0]}, #0")
        asm(f"adcs {window[0]}, {window[0]}")
        window.append(window.pop(0))

    asm("push {lr}")
    split(asm, ["r5", "r6", "r7"], "r2")
    for j in range(4):
        row(0, 2 * j + 1, first=j == 0)
        row(1, 2 * j)
        if j < 3:
            slide(4 + 4 * j)
    asm("movs r2, #0; adcs r2, r2; lsls r2, #16")
    shift_up(asm, WINDOW, 16, ["r2", "r3", "r2", "r3", "r2"])
    asm("add r3, sp, #4; push {r4-r7}; ldm r3!, {r5-r7}")
    shift_up(asm, WINDOW[1:], 16, ["r2", "r3", "r2", "r4"])
    for j in range(4):
        row(0, 2 * j)
        slide(20 + 4 * j)
        row(1, 2 * j + 1)
    asm("pop {r0-r3}")
    chain(asm, "adds adcs", WINDOW, LOW)
    asm("pop {pc}")


def square_128(asm: Listing) -> None:
    """r4-r7 squared: low half to [sp], high half to r4-r7."""
    even, odd = [*EVEN, "r0"], [*ODD, "r7"]

    def product(out: str, x: str, y: str) -> None:
        asm(f"mov {out}, {x}; muls {out}, {y}")

    asm("push {lr}")
    split(asm, ["r4", "r5", "r6"], "r0")
    asm("uxth r0, r7; lsrs r7, #16")

    # Low halves times high halves: twice each, 16 bits off the grid.
    window = ["r4", "r5", "r6", "r3"]
    for j in range(4):
        b = "r2" if j < 3 else odd[j]
        if j < 3:
            asm(f"mov r2, {odd[j]}")
        if j:
            asm(f"str {window[0]}, [sp, #{4 * j}]")
            window.append(window.pop(0))
        for i, total in enumerate(window):
            product("r1" if j and i < 3 else total, even[i], b)
            if j:
                asm(f"{'adcs' if i else 'adds'} {total}, r1" if i < 3 else "movs r1, #0")
        if j:
            asm(f"adcs {window[3]}, r1")
    asm("lsls r1, r6, #17; lsrs r6, #15")
    shift_up(asm, ["r3", "r4", "r5"], 17, ["r1", "r2", "r1", "r2"])
    asm("add r1, sp, #4; push {r3-r6}; ldm r1!, {r4-r6}")
    shift_up(asm, ["r4", "r5", "r6"], 17, ["r2", "r1", "r2", "r3"])
    asm("push {r3-r6}")

    # Unlike halves of one kind, summed with limb k in rk, then doubled.
    asm(f"mov r1, {even[1]}")
    product("r3", even[2], "r1")
    for out, x, y in (("r4", even[1], "r0"), ("r5", even[2], "r0"), ("r6", odd[2], "r7")):
        product(out, x, y)
    for k, x, y in ((3, even[0], "r0"), (4, odd[0], "r7"), (5, odd[1], "r7")):
        product("r2", x, y)
        asm(f"{'adds' if k == 3 else 'adcs'} r{k}, r2")
    asm("movs r2, #0; adcs r6, r2; muls r0, r0; muls r7, r7; push {r0, r7}")
    asm(f"mov r7, {even[0]}; muls r1, r7")
    product("r2", even[2], "r7")
    asm(f"mov r7, {odd[0]}")
    product("r0", odd[1], "r7")
    asm(f"adds r2, r0; mov r0, {odd[2]}; muls r7, r0; adcs r3, r7")
    product("r7", odd[1], "r0")
    asm("adcs r4, r7; movs r7, #0; adcs r5, r7; adcs r6, r7")
    limbs = [f"r{k}" for k in range(1, 8)]
    chain(asm, "adds adcs", limbs, limbs)

    # The squares of the halves, and then the shifted sum.
    for k, half in enumerate(HIGH[1:], start=1):
        product("r0", half, "r0")
        asm(f"{'adds' if k == 1 else 'adcs'} r{k}, r0")
    asm("pop {r0}; adcs r6, r0; pop {r0}; adcs r7, r0; mov r9, r7; mov r10, r6")
    product("r0", even[0], "r0")
    asm("pop {r6, r7}; adds r0, r6; adcs r1, r7; pop {r6, r7}; adcs r2, r6; adcs r3, r7")
    asm("add r7, sp, #20; stm r7!, {r0-r3}; mov r6, r10; mov r7, r9; pop {r0-r3}")
    chain(asm, "adcs", WINDOW, LOW)
    asm("pop {pc}")
