"""The side that holds the key."""

import os

from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._locks import draw
from lib_ibi._schemes import PairingScheme, Scheme, wipe_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._bls import Proving
    from lib_ibi._locks import Random

    _Run = tuple[object, list[bytearray], bytes, bytes]  # owner, t, lock, commit

# Nonces are filed under the key's U, not in a Prover. So a key has one open run however many
# Provers share it, copying a Prover copies no nonce, and `pop` gives a nonce to one thread only.
_open: "dict[bytes, _Run]" = {}
_prepared: "dict[bytes, _Run]" = {}


def _discard(run: "_Run | None") -> None:
    if run:
        wipe_all(run[1])


def _forget_nonces() -> None:
    for runs in (_open, _prepared):
        while runs:
            _discard(runs.popitem()[1])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_nonces)


class Prover:
    """Proves an identity, any number of times. A commit ends the key's earlier open run.

    For a scheme without a lock, `random` must never repeat itself; `os.urandom` on a board does
    not promise that.
    """

    def __init__(
        self,
        scheme: Scheme,
        mpk: bytes,
        identity: bytes,
        usk: bytes | bytearray,
        context: bytes = b"",
        random: "Random | None" = None,
    ) -> None:
        self._sid = scheme._session(mpk, identity, context)
        self._bls: Proving | None = None
        if isinstance(scheme, PairingScheme):
            self._bls = bls = scheme._code().Proving(identity, usk)
            self._s, self._u = [bls.d], bytes(mpk) + identity
        else:
            self._s, self._u = scheme._split_key(usk)
        self._k = group.h32(b"nonce key", usk, self._sid)
        self._lock = scheme._lock
        self._random = random
        self._token = object()

    def prepare(self) -> None:
        """Do the next commit's work now. With a lock the nonce depends on it, so this is idle."""
        if not self._lock.size:
            _discard(_prepared.pop(self._u, None))
            _prepared[self._u] = self._new_run(b"")

    def commit(self, lock: bytes = b"") -> bytes:
        """Open a run under the verifier's lock."""
        _discard(_open.pop(self._u, None))
        if len(lock) != self._lock.size:
            raise Rejected("the lock has the wrong length")
        run = self._take(_prepared) or self._new_run(bytes(lock))
        _open[self._u] = run
        return run[3]

    def respond(self, challenge: bytes) -> bytes:
        """Answer the verifier's challenge, once."""
        # Spent before anything can fail: two answers for one nonce reveal the key.
        run = self._take(_open)
        if not run:
            raise Rejected("no run is open")
        t, s = run[1], self._s
        try:
            challenge = bytes(challenge)
            if not self._lock.opens(run[2], challenge):
                raise Rejected("the challenge does not open the lock")
            if self._bls:
                return self._bls.respond(t[0], self._sid, challenge)
            c = group.hs(b"challenge", self._sid, challenge[:32])
            y = group.scalar_mul_add(c, s[0], t[0])
            return y if len(s) == 1 else y + group.scalar_mul_add(c, s[1], t[1])
        finally:
            wipe_all(t)

    def _take(self, runs: "dict[bytes, _Run]") -> "_Run | None":
        run = runs.get(self._u)
        if run and run[0] is self._token and runs.pop(self._u, None) is run:
            return run
        return None

    def _new_run(self, lock: bytes) -> "_Run":
        fresh = draw(self._random or os.urandom, 32)
        if self._bls:
            r, commit = self._bls.commit(self._k, lock, fresh)
            return self._token, [r], lock, commit
        t = [group.hs(b"nonce0", self._k, lock, fresh)]
        if len(self._s) == 2:
            t.append(group.hs(b"nonce1", self._k, lock, fresh))
        return self._token, t, lock, self._u + group.base_mult(*t)
