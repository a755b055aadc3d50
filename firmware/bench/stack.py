"""How deep a call goes into the C stack, found by painting it."""

import io

import machine
import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PAINT = 0x1B5A5A5B
_MOST = 6144  # with the interpreter's share, this fits the 8 KB that the smallest port has
_GAP = 128  # left alone beneath the anchor, for the frames of the painting itself


class _Anchor(io.IOBase):
    """MicroPython builds the buffer that it passes to `write` on the C stack."""

    def write(self, data: "Any") -> int:
        self.address, self.use = id(data), micropython.stack_use()
        return len(data)


def _nested_use() -> int:
    return micropython.stack_use()


def _deepest_use(limit: int) -> int:
    """Stack that the interpreter has used is stack that exists."""
    use = micropython.stack_use()
    try:
        return _deepest_use(limit) if use < limit else use
    except RuntimeError:
        return use


class Paint:
    """From one function: `apply`, then call another function, then `depth`."""

    def apply(self) -> None:
        anchor: Any = _Anchor()
        print(end=".", file=anchor)
        here = micropython.stack_use()
        top = anchor.address + anchor.use - (_nested_use() - here)
        self._start = int(top - here)  # where the other function's calls will begin
        self._bottom = int(top - _deepest_use(here + _MOST) + 3) & ~3
        memory: Any = machine.mem32
        for at in range(self._bottom, anchor.address - _GAP, 4):
            memory[at] = _PAINT

    def depth(self) -> "int | None":
        """Bytes beneath the other function's own frame, or None if it went past the paint."""
        memory: Any = machine.mem32
        at = self._bottom
        while memory[at] == _PAINT:
            at += 4
        return None if at == self._bottom else self._start - at
