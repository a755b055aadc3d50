"""Field kernels for Cortex-M0+. src/fp.h has the contracts.

A number is up to five blocks of 128 bits, and x = 2^128. thumb1.py multiplies blocks, the
products pile up on the stack, and each column of blocks is then summed in r4-r7. src/fp.h pads the
operands of a product or a reduction to whole blocks.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from generators import arm
from generators.assembly import Listing
from generators.integers import limbs
from generators.thumb1 import LOW, WINDOW, chain, multiply_128, shift_up, square_128

from .curves import Curve

_X = 2**128
_CHAINS = {"+": "adds adcs", "-": "subs sbcs"}


@dataclass(frozen=True)
class _Block:
    depth: int  # of the block on the stack, or of a pointer to its number
    index: int | None = None  # in that number
    sign: str = "+"  # or "±", which subtracts it if the mask is set
    mask: int = 0  # the depth of that mask
    is_high: bool = False  # of the two halves that a mask serves


class _Frame:
    """A kernel's stack, and for each column the blocks that have to be summed there."""

    def __init__(self, asm: Listing) -> None:
        self.asm, self._depth = asm, 12
        self.out, self.a, self.b = 12, 8, 4
        self.columns: dict[int, list[_Block]] = defaultdict(list)
        self._bias: int | None = None  # the carry is r8 plus this, if there is one
        asm("push {r0-r2, lr}")

    def slot(self, depth: int) -> str:
        return f"[sp, #{self._depth - depth}]"

    def push(self, register: str) -> int:
        self.asm(f"push {{{register}}}")
        self._depth += 4
        return self._depth

    def push_window(self) -> _Block:
        self.asm("push {r4-r7}")
        self._depth += 16
        return _Block(self._depth)

    def drop(self) -> None:
        """All but the return address."""
        for done in range(0, self._depth, 508):
            self.asm(f"add sp, #{min(508, self._depth - done)}")

    def point(self, block: _Block, register: str = "r0") -> None:
        if block.index is None:
            self.asm(f"add {register}, sp, #{self._depth - block.depth}")
            return
        self.asm(f"ldr {register}, {self.slot(block.depth)}")
        if block.index:
            self.asm(f"adds {register}, #{16 * block.index}")

    def load(self, block: _Block, registers: str = "r4-r7") -> None:
        self.point(block, "r2")
        self.asm(f"ldm r2!, {{{registers}}}")

    def _call(self, routine: str) -> list[_Block]:
        self.asm(f"sub sp, #16; bl r255_{routine}")
        self._depth += 16
        return [_Block(self._depth), self.push_window()]

    def multiply(self, a: _Block, b: _Block | None) -> list[_Block]:
        """The low and the high half of a b, or of a²."""
        if b is None:
            self.load(a)
            return self._call("pairing_square_128")
        self.load(a, "r1, r5-r7")
        self.point(b)
        return self._call("pairing_multiply_128")

    def _distance(self, pair: list[_Block], lowest: str) -> None:
        """Their difference's magnitude to `lowest` and r5-r7, and its sign to r0."""
        self.load(pair[0])
        self.point(pair[1])
        self.asm("ldm r0, {r0-r3}")
        chain(self.asm, "subs sbcs", WINDOW, LOW)
        self.asm("sbcs r0, r0")
        chain(self.asm, "eors", WINDOW, ["r0"] * 4)
        self.asm(f"subs {lowest}, r4, r0")
        chain(self.asm, "sbcs", WINDOW[1:], ["r0"] * 3)

    def karatsuba(self, a: list[_Block], b: list[_Block] | None) -> list[_Block]:
        """-(a0 - a1)(b0 - b1), which with a0 b0 + a1 b1 makes a0 b1 + a1 b0."""
        self._distance(b or a, "r4")
        if b is None:
            return [_Block(half.depth, sign="-") for half in self._call("pairing_square_128")]
        self.asm("mvns r0, r0; mov r12, r0")
        other = self.push_window()
        self._distance(a, "r1")
        self.asm("mov r2, r12; eors r0, r2")
        mask = self.push("r0")
        self.point(other)
        halves = self._call("pairing_multiply_128")
        return [_Block(half.depth, None, "±", mask, half is halves[1]) for half in halves]

    def add(self, column: int, blocks: list[_Block]) -> None:
        for i, block in enumerate(blocks, start=column):
            self.columns[i].append(block)

    def count_carry(self, sign: str = "+") -> None:
        """SBCS gives the flag less one."""
        self.asm(f"sbcs r0, r0; {'mov' if self._bias is None else 'add'} r8, r0")
        self._bias = (self._bias or 0) + (sign != "-")

    def sum(self, column: int, *, last: bool = False) -> None:
        """To r4-r7. The carry is signed, and no larger than the number of blocks in a column."""
        asm = self.asm
        first, *others = sorted(self.columns.pop(column), key=lambda block: block.sign)
        self.load(first)
        if self._bias is not None:
            asm(f"mov r0, r8; adds r0, #{self._bias}; asrs r1, r0, #31")
            chain(asm, "adds adcs", WINDOW, ["r0", "r1", "r1", "r1"])
            self._bias = None if last else 0
            if not last:
                asm("movs r0, #0; adcs r1, r0; mov r8, r1")
        for block in others:
            self.point(block)
            if block.sign == "±":
                # Two halves subtract as their complement, plus 1, less x².
                asm(f"ldr r3, {self.slot(block.mask)}")
                asm("add r8, r3; adds r1, #0" if block.is_high else "lsrs r1, r3, #1")
                for pair in (WINDOW[:2], WINDOW[2:]):
                    asm("ldm r0!, {r1, r2}; eors r1, r3; eors r2, r3")
                    chain(asm, "adcs", pair, ["r1", "r2"])
            else:
                asm("ldm r0, {r0-r3}")
                chain(asm, _CHAINS[block.sign], WINDOW, LOW)
            if not last:
                self.count_carry(block.sign)

    def store(self, columns: range) -> None:
        """Leaves r0 just past the result."""
        for index, column in enumerate(columns):
            self.sum(column, last=column == columns[-1])
            self.point(_Block(self.out, index))
            self.asm("stm r0!, {r4-r7}")

    def save_carry(self) -> int:
        self.asm("mov r0, r8")
        return self.push("r0")

    def restore_carry(self, depth: int) -> None:
        self.asm(f"ldr r0, {self.slot(depth)}; mov r8, r0")


def _product(asm: Listing, blocks: int, *, square: bool) -> None:
    """s (1 + x + ...) and a Karatsuba term for each pair, where s sums the a_i b_i x^i."""
    f = _Frame(asm)
    a, b = ([_Block(pointer, i) for i in range(blocks)] for pointer in (f.a, f.b))
    for i, j in combinations(range(blocks), 2):
        f.add(i + j, f.karatsuba([a[i], a[j]], None if square else [b[i], b[j]]))
    halves = [half for i in range(blocks) for half in f.multiply(a[i], None if square else b[i])]
    s = [halves[0]]
    # Nothing between the links of this chain changes the carry. s is below x^(blocks + 1).
    for i in range(1, 2 * blocks, 2):
        f.load(halves[i])
        if i + 1 < 2 * blocks:
            f.point(halves[i + 1])
            asm("ldm r0, {r0-r3}")
            chain(asm, "adcs" if i > 1 else "adds adcs", WINDOW, LOW)
        else:
            asm("movs r0, #0")
            chain(asm, "adcs", WINDOW, ["r0"] * 4)
        s.append(f.push_window())
    for shift in range(blocks):
        f.add(shift, s)
    f.store(range(2 * blocks))
    f.drop()
    asm("pop {pc}")


def _constant(asm: Listing, word: int) -> None:
    """To r3, with the carry flag left alone."""
    asm(f"movs r3, #{word}" if word < 256 else f"ldr r3, ={word:#x}")


def _multiply_low(asm: Listing, factor: int) -> None:
    """r4-r7 = the block at r0 times `factor`, modulo x. Products off the limb grid go first."""
    for off_grid in (1, 0):
        for j in range(8):
            halves = range((off_grid + j) % 2, 8 - j, 2)
            if halves:
                _constant(asm, factor >> 16 * j & 0xFFFF)
            for i in halves:
                total = WINDOW[(i + j) // 2]
                if off_grid and j == 0:
                    asm(f"ldrh {total}, [r0, #{2 * i}]; muls {total}, r3")
                else:
                    asm(f"ldrh r2, [r0, #{2 * i}]; muls r2, r3")
                    asm(f"{'adcs' if i > 1 else 'adds'} {total}, r2")
        if off_grid:
            asm("lsls r7, #16")
            shift_up(asm, WINDOW[:3], 16, ["r7", "r2", "r3", "r2"])
            asm("mov r7, r6; mov r6, r5; mov r5, r4; mov r4, r2")


def _blocks(curve: Curve) -> int:
    return -(-curve.limbs // 4)


def _fold_two(f: _Frame, column: int, d: _Block, q: list[_Block], carry: int | None) -> int:
    """Add q times d and times the next column's sum, with Karatsuba terms. Saves the carry."""
    first = f.multiply(d, q[0])
    f.add(column + 1, first)
    if carry:
        f.restore_carry(carry)
    f.sum(column + 1)
    e, carry = f.push_window(), f.save_carry()
    for j in range(0, len(q), 2):
        at = column + 1 + j
        if j:
            first = f.multiply(d, q[j])
            f.add(at, first)
        if j + 1 == len(q):
            f.add(at + 1, f.multiply(e, q[j]))
            break
        second = f.multiply(e, q[j + 1])
        for halves in first, second, f.karatsuba([d, e], q[j : j + 2]):
            f.add(at + 1, halves)
        f.add(at + 2, second)
    return carry


def _reduce(asm: Listing, curve: Curve, label: str) -> None:
    """Montgomery's reduction by blocks, of which only the last needs a multiplier m.

    With c = -1/p mod x and q = (cp + 1) / x, a lowest block d becomes d q, one column up: that adds
    d c p. The result is below pR/R + cp/x + p < 3p < R.
    """
    p, blocks = curve.p, _blocks(curve)
    c = -pow(p, -1, _X) % _X
    f = _Frame(asm)
    asm("adr r0, 1f; b 2f; .balign 4")
    asm.line("1:")
    for number in (p, (c * p + 1) // _X):
        asm(f".word {', '.join(map(hex, limbs(number, 4 * blocks)))}")
    asm.line("2:")
    table = f.push("r0")
    q = [_Block(table, blocks + i) for i in range(blocks)]
    d, *rest = (_Block(f.a, i) for i in range(2 * blocks))
    f.add(1, rest)
    for column in range(0, blocks - 1, 2):
        carry = None
        if column:
            f.sum(column)
            d, carry = f.push_window(), f.save_carry()
        if column + 2 < blocks:
            carry = _fold_two(f, column, d, q, carry)
        else:
            for j, block in enumerate(q):
                f.add(column + 1 + j, f.multiply(d, block))
        if carry:
            f.restore_carry(carry)

    # The low half of m p cancels this column, and carries unless the column is zero.
    f.sum(blocks - 1)
    last = f.push_window()
    asm("orrs r4, r5; orrs r4, r6; orrs r4, r7; cmp r4, #1")
    f.count_carry()
    carry = f.save_carry()
    f.point(last)
    _multiply_low(asm, c)
    asm("b 3f; .ltorg")
    asm.line("3:")
    m = f.push_window()
    for i in range(blocks):
        f.add(blocks - 1 + i, f.multiply(m, _Block(table, i)))
    f.restore_carry(carry)
    f.store(range(blocks, 2 * blocks))
    f.drop()

    if curve.limbs % 4:
        asm(f"subs r0, #{16 * blocks}; bl {label}_subtract_p_once")
    else:  # A top limb above p's shows that p can go. Either way, less than 2p remains.
        _constant(asm, limbs(p, curve.limbs)[-1])
        asm(f"subs r2, r3, r7; sbcs r2, r2; subs r0, #{4 * curve.limbs}; bl {label}_subtract_p")
    asm(f"subs r0, #{4 * curve.limbs}; bl {label}_subtract_p_once; pop {{pc}}; .ltorg")


def _pass_over_p(asm: Listing, curve: Curve, sign: str, *, compare: bool = False) -> None:
    """Add or subtract p & r2 at r0, which moves on; or only set the flags of subtracting p."""
    asm("movs r1, r0")
    for i, word in enumerate(limbs(curve.p, curve.limbs)):
        window = ", ".join(WINDOW[: curve.limbs - i // 4 * 4])
        if i % 4 == 0:
            asm(f"ldm r1!, {{{window}}}")
        _constant(asm, word)
        if not compare:
            asm("ands r3, r2")
        asm(f"{_CHAINS[sign].split()[i > 0]} {WINDOW[i % 4]}, r3")
        if (i % 4 == 3 or i == curve.limbs - 1) and not compare:
            asm(f"stm r0!, {{{window}}}")


def _additions(asm: Listing, curve: Curve, name: str) -> None:
    """A sum is below 2p or 2pR, so it has no carry. Only its top limbs are corrected."""

    def add_words(sign: str, parts: int) -> None:
        for i in range(parts * curve.limbs // 2):
            asm("ldm r1!, {r4, r5}; ldm r2!, {r6, r7}")
            chain(asm, _CHAINS[sign][5 if i else 0 :], ["r4", "r5"], ["r6", "r7"])
            asm("stm r0!, {r4, r5}")
        if parts * curve.limbs % 2:
            asm(f"ldr r4, [r1]; ldr r6, [r2]; {_CHAINS[sign][5:]} r4, r6; stm r0!, {{r4}}")

    back = f"subs r0, #{4 * curve.limbs}"
    for operation, sign, parts, ending in (
        ("add_lazy", "+", 1, "bx lr"),
        ("wide_sub_exact", "-", 2, "bx lr"),
        ("add", "+", 1, f"{back}; b .L{name}_subtract_p_once"),
        ("wide_add", "+", 2, f"{back}; b .L{name}_subtract_p_once"),
        ("sub", "-", 1, f"sbcs r2, r2; {back}; b .L{name}_add_p"),
        ("wide_sub", "-", 2, f"sbcs r2, r2; {back}; b .L{name}_add_p"),
    ):
        with asm.function(f"{name}_fp_{operation}_kernel", always=True):
            add_words(sign, parts)
            asm(ending)
    with asm.function(f"{name}_fp_correct_kernel", always=True):
        asm.line(f".L{name}_subtract_p_once:")
        _pass_over_p(asm, curve, "-", compare=True)
        asm("sbcs r2, r2; mvns r2, r2")
        for label, sign in (("subtract_p", "-"), ("add_p", "+")):
            asm.line(f".L{name}_{label}:")
            _pass_over_p(asm, curve, sign)
            asm("bx lr")
        asm(".ltorg")


def source(curves: Sequence[Curve]) -> str:
    asm = arm.listing()
    # An image has a copy here. With ristretto255's, the inner loops would lie in three places in
    # flash, and the RP2040's cache has two ways.
    with asm.function("pairing_multiply_128"):
        multiply_128(asm)
    asm.line(
        "#ifdef R255_SCALARS_ONLY\n#define r255_pairing_multiply_128 r255_multiply_128\n#endif"
    )
    with asm.function("pairing_square_128", always=True):
        square_128(asm)
    for curve in curves:
        name = curve.prefix
        _additions(asm, curve, name)
        for operation in ("mul", "sqr"):
            with asm.function(f"{name}_fp_{operation}_wide_kernel", always=True):
                _product(asm, _blocks(curve), square=operation == "sqr")
        with asm.function(f"{name}_fp_reduce_kernel", always=True):
            _reduce(asm, curve, f".L{name}")
    return str(asm)
