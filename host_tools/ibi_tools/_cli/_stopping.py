"""How a command that keeps running ends."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the block, and are no failure."""
    # SIGINT too: a shell starts a background job with it ignored.
    stops = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(stop, signal.default_int_handler) for stop in stops]
    try:
        with contextlib.suppress(KeyboardInterrupt):
            yield
    finally:
        for stop, handler in zip(stops, before, strict=True):
            signal.signal(stop, handler)
