"""The side that holds only public data."""

import os

from lib_ibi._errors import Rejected
from lib_ibi._group import group
from lib_ibi._schemes import ZERO, PairingScheme, Scheme, check_points, split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lib_ibi._bls import Checking
    from lib_ibi._locks import Random

# The native module sums several products for little more than the price of one. libsodium does not.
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
        self._bls: Checking | None = None
        if isinstance(scheme, PairingScheme):
            self._bls = scheme._code().Checking(mpk, identity)
        self._hidden: bytes | None = None  # the challenge, until a commit has come
        # U, K₀, T or T + c·K₀, and c. In `bls` the last two are m and U.
        self._run: tuple[bytes, bytes, bytes, bytearray] | None = None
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
        if self._bls:
            self._run = b"", b"", challenge, self._bls.take(commit)
            return challenge
        u, t = commit[:-32], commit[-32:]
        if not u or u != self._proved_u:
            check_points(u, self._scheme.mpk_size, "the commit")
        k, c = self._public_key(u), group.hs(b"challenge", self._sid, challenge[:32])
        if _SHARES_DOUBLINGS or t == ZERO:
            check_points(t, 32, "the commit")
        else:
            try:  # added now, because that decodes T and so checks it
                t = group.point_add(t, group.multi_mult_vartime((c,), (k,)))
            except ValueError:
                raise Rejected("the commit holds an invalid point")  # noqa: B904
        self._run = u, k, t, c
        return challenge

    def check(self, response: bytes) -> None:
        """Take the one response of this run. Returns only if the proof holds."""
        run, self._run, self._hidden = self._run, None, None
        if run is None:
            raise Rejected("no run is waiting for a response")
        if len(response) != self._scheme.response_size:
            raise Rejected("the response has the wrong length")
        if self._bls:
            return self._bls.check(run[3], self._sid, run[2], response)
        u, k, expected, c = run
        y = split(response)
        for scalar in y:
            if not group.scalar_is_canonical(scalar):
                raise Rejected("the response holds an invalid scalar")

        # φ₀(y) must be T + c·K₀.
        scalars, points = y, [group.G, group.H][: len(y)]
        if _SHARES_DOUBLINGS:
            minus_c = group.scalar_sub(ZERO, c)
            scalars.append(minus_c)
            points.append(k or u[:32])
            if not k:
                x = self._scheme._x(self._mpk, self._identity, u)
                scalars.append(group.scalar_mul(minus_c, x))
                points.append(self._mpk[:32])
        if group.multi_mult_vartime(tuple(scalars), tuple(points)) != expected:
            raise Rejected("the proof is wrong")
        self._proved_u, self._proved_k = u, k

    def _public_key(self, u: bytes) -> bytes:
        """K₀, or b"" where computing it pays only for a key that comes back."""
        returns = u == self._proved_u
        if returns and self._proved_k:
            return self._proved_k
        if _SHARES_DOUBLINGS and not returns:
            return b""
        return self._scheme._public_key(self._mpk, self._identity, u, 0)
