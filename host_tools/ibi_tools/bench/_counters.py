"""The cores' counters: the code that reads one, and the count between two readings."""

from typing import NamedTuple


class Counter(NamedTuple):
    name: str
    read: str
    bits: int
    start: str = ""
    rewind: str = "pass"  # before each run
    counts_down: bool = False

    def elapsed(self, a: int, b: int, microseconds: int, clock_hz: int | None) -> int:
        """The microsecond timer, read just outside the two readings, tells the number of wraps."""
        period = 1 << self.bits
        rest = (a - b if self.counts_down else b - a) % period
        if clock_hz is None:
            return rest
        if self is MICROSECONDS:
            return rest * clock_hz // 1_000_000
        about = microseconds * clock_hz // 1_000_000
        return rest + max((about - rest + period // 2) // period, 0) * period


# For a core whose counter is unknown or stands still.
MICROSECONDS = Counter("microseconds", "ticks_us()", 30)

# Keyed by `counter` in board.toml.
COUNTERS = {
    counter.name: counter
    for counter in (
        Counter(
            "systick",
            "mem32[SYSTICK]",
            24,
            "SYSTICK = 0xE000E018\nmem32[SYSTICK - 4] = 0xFFFFFF\nmem32[SYSTICK - 8] = 5",
            counts_down=True,
        ),
        Counter(
            "dwt",
            "mem32[CYCCNT]",
            32,
            "CYCCNT = 0xE0001004\nmem32[0xE000EDFC] |= 1 << 24\nmem32[CYCCNT - 4] |= 1",
            "mem32[CYCCNT] = 0",  # or reading it would allocate a long integer
        ),
        Counter("ticks_cpu", "ticks_cpu()", 30),  # CCOUNT on Xtensa, mcycle on RISC-V
        Counter("instructions", "ticks_cpu()", 30),
    )
}
