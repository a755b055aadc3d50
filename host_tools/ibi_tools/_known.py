"""The verifiers of boards that have proved themselves: another run with one costs less."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator

from lib_ibi import Scheme, Verifier

_LIMIT = 100_000  # about 1 KB each

_lock = threading.Lock()
_idle: OrderedDict[tuple[Scheme, bytes, bytes, bytes], Verifier] = OrderedDict()


@contextlib.contextmanager
def lent_verifier(
    scheme: Scheme, mpk: bytes, identity: bytes, context: bytes
) -> Iterator[Verifier]:
    """A verifier that no other thread holds. A block that raises leaves no new one behind.

    So only holders of a key can fill the table, and a false claim evicts nothing.
    """
    key = scheme, mpk, identity, context
    with _lock:
        kept = _idle.pop(key, None)
    try:
        verifier = kept or Verifier(*key)
        yield verifier
        kept = verifier
    finally:
        if kept:
            with _lock:
                _idle[key] = kept
                if len(_idle) > _LIMIT:
                    _idle.popitem(last=False)
