"""Who signed a message, and whether that key still counts."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from ibi_tools._text import context_bytes, from_seconds, iso
from ibi_tools.signing import _client, _wire
from ibi_tools.trust import Trust
from ibi_tools.verify import _UNKNOWN, _latest, _objection, _repeatable
from lib_ibi import Rejected, _readings, frames, parse_identity, signatures

Reason = Literal[
    "bad_signature",
    "replayed",
    "expired",
    "revoked",
    "unknown_kgc",
    "unexpected_name",
    "not_enrolled",
    "needs_helpers",
    "no_header",
]

_NEEDS_HELPERS = "Its kind of signature needs the helpers. Give --helper three times."
_NOT_ENROLLED = "No helper has seeds for its key. If it is yours, run `ibi kgc helpers` again."
_verifier = functools.lru_cache(10_000)(signatures.Verifier)


@dataclass(frozen=True)
class Signed:
    """True only if accepted. Otherwise all that it says may be a mere claim, and `data` is None.

    `sequence` and `missed`, the number of readings that did not arrive before it, are a stream's.
    """

    reason: Reason | None
    explanation: str = ""
    name: str | None = None
    serial: int | None = None
    expires: datetime | None = None
    variant: str | None = None
    data: bytes | None = None
    sequence: int | None = None
    missed: int | None = None

    @property
    def accepted(self) -> bool:
        return self.reason is None

    def __bool__(self) -> bool:
        return self.accepted

    def as_json(self) -> dict[str, object]:
        return {
            "accepted": self.accepted,
            "name": self.name,
            "serial": self.serial,
            "expires": iso(self.expires),
            "variant": self.variant,
            "reason": self.reason,
        }


class Claim(NamedTuple):
    header: bytes
    context: bytes
    message: bytes
    signature: bytes


class Judge:
    def __init__(
        self,
        trust: Trust | Iterable[Trust],
        helpers: Sequence[_client.Address],
        expect: str | None,
        timeout: float,
    ) -> None:
        self._trust, self._expect, self._timeout = _repeatable(trust), expect, timeout
        self._helpers = _client.checked(helpers, timeout)

    def __call__(self, claims: Sequence[Claim]) -> list[Signed]:
        """The helpers are asked once for all of a key centre's claims."""
        trusts = list(self._trust)
        verdicts: dict[int, Signed] = {}
        waiting: dict[
            str, list[tuple[int, Signed, Trust, signatures.Verifier, _wire.Question]]
        ] = {}
        for at, claim in enumerate(claims):
            signed = Signed(None)
            try:
                variant, centre, u, identity = _readings.parse_header(claim.header)
                name, serial, not_after = parse_identity(identity)
                signed = Signed(None, "", name, serial, from_seconds(not_after), variant.name)
                mpks = [(t, t._signing_mpks.get(variant.name, b"")) for t in trusts]
                trust = _latest([t for t, mpk in mpks if frames.centre_id(variant, mpk) == centre])
                if trust is None or variant.name not in trust._signing_mpks:
                    verdicts[at] = replace(signed, reason="unknown_kgc", explanation=_UNKNOWN)
                    continue
                mpk = trust._signing_mpks[variant.name]
                verifier = _verifier(variant, mpk, identity, u, claim.context)
                if variant.name == "schnorr" or len(claim.signature) != signatures._size(variant):
                    verdicts[at] = self._conclude(signed, trust, verifier, claim, ())
                elif not self._helpers:
                    verdicts[at] = replace(
                        signed, reason="needs_helpers", explanation=_NEEDS_HELPERS
                    )
                else:
                    question = _wire.Question(variant.tag, mpk, claim.signature[:16], identity)
                    entry = at, signed, trust, verifier, question
                    waiting.setdefault(trust.fingerprint, []).append(entry)
            except Rejected as error:
                verdicts[at] = _bad(signed, error)
        for entries in waiting.values():
            questions = [entry[4] for entry in entries]
            answers = _client.ask(self._helpers, entries[0][2], questions, self._timeout)
            for (at, signed, trust, verifier, _), shares in zip(entries, answers, strict=True):
                verdicts[at] = self._conclude(signed, trust, verifier, claims[at], shares)
        return [verdicts[at] for at in range(len(claims))]

    def _conclude(
        self,
        signed: Signed,
        trust: Trust,
        verifier: signatures.Verifier,
        claim: Claim,
        shares: Sequence[bytes] | None,
    ) -> Signed:
        assert signed.name is not None and signed.serial is not None
        objection = _objection(trust, signed.name, signed.serial, signed.expires, self._expect)
        if shares is None:  # a helper forgets a revoked key
            reason, why = objection or ("not_enrolled", _NOT_ENROLLED)
            return replace(signed, reason=reason, explanation=why)
        try:
            verifier.check(claim.message, claim.signature, shares)
        except Rejected as error:
            return _bad(signed, error)
        if objection:
            return replace(signed, reason=objection[0], explanation=objection[1])
        return replace(signed, data=claim.message)


def _bad(signed: Signed, error: Rejected) -> Signed:
    return replace(signed, reason="bad_signature", explanation=f"{str(error).capitalize()}.")


def verify_signature(
    header: bytes,
    message: bytes,
    signature: bytes,
    trust: Trust | Iterable[Trust],
    *,
    helpers: Sequence[tuple[str, int]] = (),
    expect: str | None = None,
    context: str | bytes = b"",
    timeout: float = 5,
) -> Signed:
    """`header` is what `ibi_agent.signing.header` gives. A helper's failure raises LinkError."""
    claim = Claim(bytes(header), bytes(context_bytes(context)), bytes(message), bytes(signature))
    return Judge(trust, helpers, expect, timeout)([claim])[0]
