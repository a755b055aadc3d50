"""The side that holds only public data."""

import os

from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._schemes import ZERO, Scheme, check_points, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._locks import Random

# The native module sums several products for little more than the price of one, so there K₀ is
# worth computing only for a key that comes back. libsodium's cost is the same either way.
_SHARES_DOUBLINGS = group.BACKEND != "libsodium"


class Verifier:
    """Checks one identity, one run at a time: `lock`, `challenge`, `check`.

    It has no clock. The caller judges expiry and abandons a run that takes too long. Keep it for
    further runs with the same board: they cost less.
    """

    def __init__(
        self,
        scheme: Scheme,
        mpk: bytes,
        identity: bytes,
        context: bytes = b"",
        random: "Random | None" = None,
    ) -> None:
        self._sid = scheme._session(mpk, identity, context)
        self._scheme = scheme
        self._mpk = bytes(mpk)
        self._identity = bytes(identity)
        self._random = random
        self._hidden: bytes | None = None  # the challenge, until a commit has come
        self._run: tuple[bytes, bytes, bytes] | None = None  # U, T, m
        self._proved_u = b""
        self._proved_k = b""  # K₀ for that U, once a run has computed it

    def lock(self) -> bytes:
        """Start a run, abandoning any other. Empty where the scheme has no lock."""
        self._run = self._hidden = None
        self._hidden = self._scheme._lock.new_challenge(self._random or os.urandom)
        return self._scheme._lock.close(self._hidden)

    def challenge(self, commit: bytes) -> bytes:
        """Take the one commit of this run, and only then reveal the challenge."""
        challenge, self._hidden, self._run = self._hidden, None, None
        if challenge is None:
            raise Rejected("no run is waiting for a commit")
        commit = bytes(commit)
        u, t = commit[:-32], commit[-32:]
        if not u or u != self._proved_u:
            check_points(u, self._scheme.mpk_size, "the commit")
        check_points(t, 32, "the commit")
        self._run = u, t, challenge[:32]
        return challenge

    def check(self, response: bytes) -> None:
        """Take the one response of this run. Returns only if the proof holds."""
        run, self._run, self._hidden = self._run, None, None
        if run is None:
            raise Rejected("no run is waiting for a response")
        if len(response) != self._scheme.response_size:
            raise Rejected("the response has the wrong length")
        u, t, m = run
        y = split(response)
        for scalar in y:
            if not group.scalar_is_canonical(scalar):
                raise Rejected("the response holds an invalid scalar")

        # φ₀(y) − c·K₀ must be T.
        minus_c = group.scalar_sub(ZERO, group.hs(b"challenge", self._sid, m))
        k = self._proved_k if u == self._proved_u else b""
        if not k and (u == self._proved_u or not _SHARES_DOUBLINGS):
            k = self._scheme._public_key(self._mpk, self._identity, u, 0)
        if k:
            scalars, points = [minus_c], [k]
        else:
            x = self._scheme._x(self._mpk, self._identity, u)
            scalars, points = [minus_c, group.scalar_mul(minus_c, x)], [u[:32], self._mpk[:32]]
        bases = (group.G, group.H)[: len(y)]
        if group.multi_mult_vartime(tuple(y + scalars), bases + tuple(points)) != t:
            raise Rejected("the proof is wrong")
        self._proved_u, self._proved_k = u, k
