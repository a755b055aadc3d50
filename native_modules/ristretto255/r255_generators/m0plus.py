"""Kernels for Cortex-M0+ and other ARMv6-M cores. src/field.h has the contracts.

MULS gives only the low 32 bits, so limbs are multiplied as 16-bit halves. MULS, MOV, UXTH, EORS
and the loads leave the carry flag alone, so a row of products is one carry chain at three cycles
a product. One level of Karatsuba sits on top of 128-bit products made of such rows.
"""

from generators import arm
from generators.assembly import Listing
from generators.sequences import paired
from generators.thumb1 import (
    HIGH,
    LOW,
    WINDOW,
    chain,
    multiply_128,
    square_128,
)

from .tables import ENTRY_WORDS, M0PLUS_STRIP


def _distance(asm: Listing, pointer: str, out: list[str]) -> None:
    """out = |low half - high half| of the operand; r0 is all ones if the high half is larger."""
    asm(f"ldm {pointer}!, {{r4-r7}}; ldm {pointer}, {{r0-r3}}")
    chain(asm, "subs sbcs", WINDOW, LOW)
    asm("sbcs r0, r0")
    chain(asm, "eors", WINDOW, ["r0"] * 4)
    asm(f"subs {out[0]}, r4, r0")
    chain(asm, "sbcs", out[1:], ["r0"] * 3)


def _fe_mul(asm: Listing) -> None:
    asm("push {r0-r2, lr}; mov r12, r1")
    _distance(asm, "r2", WINDOW)
    asm("mov r1, r12; mov r12, r0; sub sp, #4; push {r4-r7}")
    _distance(asm, "r1", ["r1", *WINDOW[1:]])
    asm("mov r2, r12; eors r0, r2; mvns r0, r0; str r0, [sp, #16]")
    asm("mov r0, sp; sub sp, #16; bl r255_multiply_128")
    for half in (0, 1):
        asm("push {r4-r7}; sub sp, #16")
        asm(f"ldr r2, [sp, #{72 + 32 * half}]; ldr r0, [sp, #{76 + 32 * half}]")
        if half:
            asm("adds r0, #16; adds r2, #16")
        asm("ldm r2!, {r1, r5-r7}; bl r255_multiply_128")
    asm("b .Lcombine")


def _fe_sqr(asm: Listing) -> None:
    asm("movs r2, #0; mvns r2, r2; push {r0-r2, lr}; push {r2}; sub sp, #32")
    _distance(asm, "r1", WINDOW)
    asm("bl r255_square_128")
    for half in (0, 1):
        asm(f"push {{r4-r7}}; sub sp, #16; ldr r2, [sp, #{72 + 32 * half}]")
        if half:
            asm("adds r2, #16")
        asm("ldm r2!, {r4-r7}; bl r255_square_128")
    asm("b .Lcombine")


def _combine(asm: Listing) -> None:
    """Karatsuba's sum (L + xH)(1 + x) ± xM, with x = 2^128, from halves of the three products.

    H1 is in r4-r7. The stack has H0, L1, L0, M1, M0, four free words and a mask that is all ones
    to subtract M. The sum's low half goes to the stack, and its high half to r8-r11 and r4-r7.
    """

    def add_middle(offset: int) -> None:
        asm(f"add r0, sp, #{offset}")
        for pair in (WINDOW[:2], WINDOW[2:]):
            asm("ldm r0!, {r1, r2}; eors r1, r3; eors r2, r3")
            chain(asm, "adcs", pair, ["r1", "r2"])

    # L + xH = L0 + xT + x²U, with T in r8-r11 and U on the stack.
    asm("mov r8, r4; mov r9, r5; pop {r0-r5}; adds r0, r4; adcs r1, r5")
    asm("pop {r4, r5}; adcs r2, r4; adcs r3, r5; mov r4, r8; mov r5, r9")
    chain(asm, "mov", HIGH[:4], LOW)
    asm("movs r0, #0")
    chain(asm, "adcs", WINDOW, ["r0"] * 4)
    asm("mov r0, sp; push {r4-r7}")
    # L0 + T ± M0. The two carries wait in r12 and lr, each less one.
    asm("ldm r0!, {r4-r7}; mov r0, r8")
    chain(asm, "adds adcs", WINDOW, LOW)
    asm("sbcs r0, r0; mov r12, r0; ldr r3, [sp, #80]; lsrs r0, r3, #1")
    add_middle(48)
    asm("sbcs r1, r1; mov lr, r1; stm r0!, {r4-r7}")
    # T + U ± M1.
    asm("mov r0, sp; ldm r0!, {r4-r7}; mov r1, r12; negs r1, r1")
    for limb, t in zip(WINDOW, HIGH):
        asm(f"mov r1, {t}; adcs {limb}, r1")
    asm("sbcs r1, r1; mov r12, r1; mov r1, lr; negs r1, r1")
    add_middle(32)
    chain(asm, "mov", HIGH[:4], WINDOW)
    # U and the carries, whose sum is between -1 and 2.
    asm("mov r1, r12; adcs r3, r1; adds r3, #1; asrs r1, r3, #31; pop {r4-r7}")
    chain(asm, "adds adcs", WINDOW, ["r3", "r1", "r1", "r1"])


def _reduce(asm: Listing) -> None:
    """Store low + 38·high. The top limb goes first, so that one pass folds all from bit 255 up.

    38 times a half-limb is below 2^22 and the carry in r1 is below 2^11, so their sum has no carry.
    The pass carries at most 39 into the top limb: the result is below 2^255 + 2^230.
    """

    def fold(high: str, fetch_low: str, carry_in: str) -> None:
        asm(f"uxth r2, {high}; muls r2, r0")
        if carry_in:
            asm(f"{carry_in} r2, r1")
        asm(f"lsrs {high}, #16; muls {high}, r0; lsrs r1, {high}, #16; lsls {high}, #16")
        asm(f"adds r2, {high}; adcs r1, r6; {fetch_low}; adds r2, r3")

    asm("movs r0, #38; mov lr, r6; movs r6, #0")
    fold("r7", "ldr r3, [sp, #60]", "")
    asm("adcs r1, r6; adds r2, r2; adcs r1, r1; lsrs r2, #1; mov r12, r2")
    asm("movs r2, #19; muls r1, r2; ldr r7, [sp, #68]")
    for i, high in enumerate([*HIGH[:4], "r4", "r5", "lr"]):
        if high in HIGH:
            asm(f"mov r3, {high}")
        fetch_low = f"ldr r3, [sp, #{4 * i + 32 * (i // 4)}]"
        fold("r3" if high in HIGH else high, fetch_low, "adcs" if i else "adds")
        asm(f"str r2, [r7, #{4 * i}]")
    asm("mov r2, r12; adcs r2, r1; str r2, [r7, #28]; add sp, #80; pop {pc}")


def _add_or_subtract(asm: Listing, op: str) -> None:
    """The top limbs go first, and what their fold leaves enters the one pass as its carry, in r3.

    A sum ends below 2^255 + 2^225. A difference gets bit 255 set and borrows at most 57 for it;
    its top limb then loses at most 2, so it stays positive.
    """
    first, rest = {"add": ("adds", "adcs"), "sub": ("subs", "sbcs")}[op]
    asm("ldr r4, [r1, #28]; ldr r5, [r2, #28]")
    if op == "add":
        asm("movs r3, #0; adds r4, r5; adcs r3, r3; adds r4, r4; adcs r3, r3; lsrs r4, #1")
        asm("movs r5, #19; muls r3, r5")
    else:
        asm("subs r4, r5; sbcs r3, r3; adds r4, r4; adcs r3, r3; adds r4, #1; movs r5, #1")
        asm("rors r4, r5; subs r3, r5, r3; movs r5, #19; muls r3, r5")
    asm("mov r12, r4")
    for pair in range(3):
        asm("ldm r1!, {r4, r5}; ldm r2!, {r6, r7}")
        asm(f"{rest if pair else first} r4, r3; movs r3, #0; {rest} r5, r3; {rest} r3, r3")
        if op == "sub":
            asm("negs r3, r3")
        asm(f"{first} r4, r6; {rest} r5, r7; stm r0!, {{r4, r5}}")
    asm(f"ldr r4, [r1]; ldr r6, [r2]; mov r5, r12; {rest} r4, r3; movs r3, #0; {rest} r5, r3")
    asm(f"{first} r4, r6; {rest} r5, r3; stm r0!, {{r4, r5}}; bx lr")


def _negate_if(asm: Listing) -> None:
    """The element at r0 is negated if r1 is all ones.

    -x is ~x - 37. That gets bit 255 set, and owes 19 more if it was clear, so it stays positive.
    """
    asm("ldr r7, [r0, #28]; asrs r3, r7, #31; movs r2, #19; ands r2, r3; adds r2, #37")
    asm("ands r2, r1; eors r7, r1; lsls r3, r1, #31; orrs r7, r3; mov r12, r7; movs r3, r0")
    asm("ldm r3!, {r4-r7}")
    chain(asm, "eors", WINDOW, ["r1"] * 4)
    asm("subs r4, r2; movs r2, #0")
    chain(asm, "sbcs", WINDOW[1:], ["r2"] * 3)
    asm("stm r0!, {r4-r7}; ldm r3!, {r4-r6}; mov r7, r12")
    chain(asm, "eors", WINDOW[:3], ["r1"] * 3)
    chain(asm, "sbcs", WINDOW, ["r2"] * 4)
    asm("stm r0!, {r4-r7}; bx lr")


def _multiply_add_128(asm: Listing) -> None:
    """The eight limbs at r0 become r1 times r2, plus their own low four, plus the four at r3."""
    asm("push {r0, r3, lr}; sub sp, #16; movs r0, r2; ldm r1, {r1, r5-r7}; bl r255_multiply_128")
    chain(asm, "mov", HIGH[:4], WINDOW)
    asm("pop {r4-r7}")
    for slot, carry in ((0, "r12"), (4, "")):
        asm(f"ldr r0, [sp, #{slot}]; ldm r0, {{r0-r3}}")
        chain(asm, "adds adcs", WINDOW, LOW)
        if carry:
            asm(f"sbcs r0, r0; mov {carry}, r0")
    asm("pop {r0, r1}; stm r0!, {r4-r7}; movs r1, #1; mov r2, r12; adcs r2, r1; movs r1, #0")
    chain(asm, "mov", WINDOW, HIGH[:4])
    chain(asm, "adds adcs", WINDOW, ["r2", "r1", "r1", "r1"])
    asm("stm r0!, {r4-r7}; pop {pc}")


def _comb_scan(asm: Listing, entries: int) -> None:
    """r0 = entry r2 of the comb at r1. Every word of the comb is read, masked and summed."""
    loads = [f"r{i}" for i in range(2, 2 + M0PLUS_STRIP)]
    cursor, end = 4 * entries, 4 * entries + 4
    asm(f"movs r3, #{4 * ENTRY_WORDS}; adds r3, r0; push {{r0, r3, lr}}; movs r0, #1; lsls r0, r2")
    asm(f"sub sp, #{cursor}; mov r2, sp")
    for _ in range(entries // 4):
        for mask in WINDOW:
            asm(f"lsrs r0, #1; sbcs {mask}, {mask}")
        asm("stm r2!, {r4-r7}")
    asm.line("1:")
    for entry in range(entries):
        asm(f"ldr r0, [sp, #{4 * entry}]; ldm r1!, {{r2-r7}}")
        for word, total in paired(loads, HIGH):
            asm(f"bics {word}, r0; {'add' if entry else 'mov'} {total}, {word}")
    chain(asm, "mov", loads, HIGH)
    asm(f"ldr r0, [sp, #{cursor}]; stm r0!, {{r2-r7}}; str r0, [sp, #{cursor}]")
    asm(f"ldr r2, [sp, #{end}]; cmp r0, r2; beq 2f; b 1b")
    asm.line("2:")
    asm(f"add sp, #{end + 4}; pop {{pc}}")


def _apply_matrix(asm: Listing) -> None:
    """`apply` of src/field_invert.c: the matrix at r2 times r1 pairs of 15-bit limbs at r0."""
    asm("lsls r1, #3; adds r1, r0; mov r12, r1; ldm r2!, {r4-r7}; mov r8, r4; mov r9, r5")
    asm("movs r4, #0; movs r5, #0")
    asm.line("1:")
    asm("ldr r1, [r0]; mov r3, r8; muls r3, r1; adds r4, r3; muls r1, r6; adds r5, r1")
    asm("ldr r2, [r0, #4]; mov r3, r9; muls r3, r2; adds r4, r3; muls r2, r7; adds r5, r2")
    asm("lsls r1, r4, #17; lsrs r1, #17; lsls r2, r5, #17; lsrs r2, #17; stm r0!, {r1, r2}")
    asm("asrs r4, #15; asrs r5, #15; cmp r0, r12; bne 1b; stm r0!, {r4, r5}; bx lr")


def _sha512_rounds(asm: Listing) -> None:
    """src/sha512.c has the same in C. r0 is the work array and r1 the round constants."""
    t, x, y = ("r1", "r2"), ("r3", "r4"), ("r5", "r6")
    words = arm.Words64(asm)

    def sigma(out: arm.Pair, name: str) -> None:
        for half, terms in paired(out, arm.sigma_terms(name, x)):
            for i, (source, shift, count) in enumerate(terms):
                asm(f"{shift}s {'r7' if i else half}, {source}, #{count}")
                if i:
                    asm(f"eors {half}, r7")

    def loop(offset: int, length: int) -> None:
        asm(f"movs r1, #{length // 8}; lsls r1, #3; adds r1, r0; mov r9, r1; adds r0, #{offset}")
        asm.line("1:")

    # r0 runs nine words ahead here, so that every offset fits.
    asm("mov r8, r1; mov r10, r0")
    loop(72, 512 + 72)
    asm("subs r0, #8; ldm r0!, {r1-r4}; subs r0, #8")
    sigma(y, "s0")
    words.add(t, y)
    words.load({x: 13})
    sigma(y, "s1")
    words.add(t, y)
    words.load({x: 8})
    words.add(t, x)
    words.store(t, 15)
    asm("adds r0, #8; cmp r0, r9; bne 1b; mov r0, r10")

    loop(0, 640)
    words.load({x: 3})
    sigma(t, "S1")
    words.load({y: 2})
    for half in (0, 1):
        asm(f"ldr r7, [r0, #{8 + 4 * half}]")
        asm(f"eors {y[half]}, r7; ands {y[half]}, {x[half]}; eors {y[half]}, r7")
    words.add(t, y)
    asm("ldm r0!, {r5, r6}")  # h; the indices below are one less
    words.add(t, y)
    asm("mov r7, r8; ldm r7!, {r5, r6}; mov r8, r7")
    words.add(t, y)
    asm("movs r7, r0; adds r7, #48; ldm r7!, {r3-r6}")  # a and the message word
    words.add(t, y)
    words.load({y: 3})
    words.add(y, t)
    words.store(y, 3)
    sigma(y, "S0")
    words.add(t, y)
    for half in (0, 1):
        asm(f"ldr r5, [r0, #{40 + 4 * half}]; ldr r6, [r0, #{32 + 4 * half}]")
        asm(f"eors {x[half]}, r5; eors r6, r5; ands {x[half]}, r6; eors {x[half]}, r5")
    words.add(t, x)
    words.store(t, 7)
    asm("cmp r0, r9; bne 1b; bx lr")


def source() -> str:
    asm = arm.listing()
    for name, body in (
        ("multiply_128", multiply_128),
        ("square_128", square_128),
        ("multiply_add_128_kernel", _multiply_add_128),
        ("apply_matrix_kernel", _apply_matrix),
        ("sha512_rounds_kernel", _sha512_rounds),
        ("fe_negate_if_kernel", _negate_if),
        ("fe_mul_kernel", _fe_mul),
        ("fe_sqr_kernel", _fe_sqr),
    ):
        with asm.function(name, always=body in (multiply_128, _multiply_add_128)):
            body(asm)
    with asm.function("combine_and_reduce"):
        asm.line(".Lcombine:")
        _combine(asm)
        _reduce(asm)
    for op in ("add", "sub"):
        with asm.function(f"fe_{op}_kernel"):
            _add_or_subtract(asm, op)
    with asm.function("comb_scan_kernel"):
        for directive, entries in (("#ifdef R255_SMALL", 8), ("#else", 32)):
            asm.line(directive)
            _comb_scan(asm, entries)
        asm.line("#endif")
    arm.burn_stack(asm, "stm r0!, {r1-r3}; " * 5 + "stm r0!, {r1}")
    return str(asm)
