"""What is timed. A new operation is one entry of OPERATIONS.

Its code is text, because it runs twice: on the board, and on the host for the right answer.
"""

import fnmatch
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from ibi_tools._text import printable
from ibi_tools.errors import InputError
from ibi_tools.keys import Key
from lib_ibi import SCHEMES, Prover, Scheme, Verifier, pack_identity
from lib_ibi._group import group

Inputs = dict[str, object]

_PRELUDE = "from lib_ibi import *\nfrom lib_ibi._group import group\n"
_IDENTITY = pack_identity("sensor-000017")


@dataclass(frozen=True)
class Operation:
    call: str  # the expression that is timed, over the inputs and what `setup` defines
    inputs: Callable[[Random], Inputs]  # throwaway values, drawn anew for each run
    setup: str = ""
    answer: Callable[..., object] | None = None  # where the host cannot run `call`
    size: int | None = None  # bytes that the protocol sends for it, in both directions
    agent: Key | None = None  # a throwaway key with which to time a whole exchange

    @property
    def preamble(self) -> str:
        return f"{_PRELUDE}{self.setup}\n"

    def right_answers(self, runs: Iterable[Inputs]) -> list[object]:
        if self.answer:
            return [self.answer(**inputs) for inputs in runs]
        names: dict[str, Any] = {}
        exec(self.preamble, names)
        return [eval(self.call, names | inputs) for inputs in runs]


def _scalar(random: Random) -> bytes:
    return group.scalar_reduce(random.randbytes(64))


def _point(random: Random) -> bytes:
    return group.base_mult(_scalar(random))


def _bytes(size: int) -> Callable[[Random], bytes]:
    return lambda random: random.randbytes(size)


def _primitive(function: str, *kinds: Callable[[Random], bytes], call: str = "") -> Operation:
    names = "abc"[: len(kinds)]
    return Operation(
        f"f({call or ', '.join(names)})",
        lambda random: {name: kind(random) for name, kind in zip(names, kinds, strict=True)},
        f"f, G = group.{function}, group.G",
    )


# The paper's pre-computation keeps U in the key. Without it the key holds x, and every run begins
# with U = φ(s) − x·A.
_RECOMPUTE = """
minus_x = group.scalar_sub(bytes(32), scheme._x(mpk, identity, prover._u))
def recompute():
    image = scheme._phi(prover._s)
    return b"".join(
        group.point_add(image[at : at + 32], group.mult(minus_x, mpk[at : at + 32]))
        for at in range(0, len(mpk), 32)
    )
"""
_VERIFY = """
def verify(verifier, drawn, commit, response):
    random[0] = drawn
    lock, challenge = verifier.lock(), verifier.challenge(commit)
    verifier.check(response)
    return lock, challenge
"""


def _scheme_operations(scheme: Scheme) -> dict[str, Operation]:
    seed = bytes(range(32))
    key = Key(scheme, scheme.setup(seed), _IDENTITY, scheme.extract(seed, _IDENTITY))
    size = scheme.lock_size + scheme.commit_size + scheme.challenge_size + scheme.response_size
    public = (
        f"scheme, mpk, identity = SCHEMES[{scheme.name!r}], {key.mpk!r}, {_IDENTITY!r}\n"
        "random = [bytes(64)]\ndraw = lambda size: random[0][:size]\n"
    )
    proving = f"{public}prover = Prover(scheme, mpk, identity, {key.usk!r}, b'', draw)"
    new_verifier = "Verifier(scheme, mpk, identity, b'', draw)"

    def run(random: Random, *wanted: str) -> Inputs:
        drawn = random.randbytes(64)
        verifier = Verifier(scheme, key.mpk, _IDENTITY, b"", lambda size: drawn[:size])
        prover = Prover(scheme, key.mpk, _IDENTITY, key.usk, b"", random.randbytes)
        challenge = verifier.challenge(commit := prover.commit(lock := verifier.lock()))
        messages = dict(drawn=drawn, lock=lock, commit=commit, challenge=challenge)
        messages["response"] = prover.respond(challenge)
        return {name: messages[name] for name in wanted}

    def seeds(random: Random) -> Inputs:
        return {"seed": random.randbytes(32)}

    def requests(random: Random) -> Inputs:
        return run(random, "lock", "challenge")

    def replies(random: Random) -> Inputs:
        return run(random, "drawn", "commit", "response")

    prove = "prover.commit(lock), prover.respond(challenge)"
    u = key.usk[scheme.response_size :]
    proved = f"known._proved_u, known._proved_k = {u, scheme._public_key(key.mpk, _IDENTITY, u, 0)}"
    operations = {
        "setup": Operation("scheme.setup(seed)", seeds, public),
        "extract": Operation("scheme.extract(seed, identity)", seeds, public),
        "prove": Operation(prove, requests, proving, size=size, agent=key),
        "prove-no-precomputation": Operation(
            f"recompute(), {prove}", requests, proving + _RECOMPUTE, size=size
        ),
        "verify": Operation(
            f"verify({new_verifier}, drawn, commit, response)", replies, public + _VERIFY, size=size
        ),
        "verify-again": Operation(
            "verify(known, drawn, commit, response)",
            replies,
            f"{public}{_VERIFY}known = {new_verifier}\n{proved}",
            size=size,
        ),
    }
    return {f"{step}/{scheme.name}": operation for step, operation in operations.items()}


OPERATIONS = {
    "base_mult": _primitive("base_mult", _scalar),
    "twin_mult": _primitive("base_mult", _scalar, _scalar),
    "var_mult": _primitive("mult", _scalar, _point),
    "double_mult": _primitive(
        "multi_mult_vartime", _scalar, _scalar, _point, call="(a, b), (G, c)"
    ),
    "point_add": _primitive("point_add", _point, _point),
    "point_from_hash": _primitive("point_from_hash", _bytes(64)),
    "mul_add": _primitive("scalar_mul_add", _scalar, _scalar, _scalar),
    "scalar_reduce": _primitive("scalar_reduce", _bytes(64)),
    "sha512": _primitive("sha512", _bytes(64)),
    **{name: each for s in SCHEMES.values() for name, each in _scheme_operations(s).items()},
}


def choose(patterns: Iterable[str]) -> dict[str, Operation]:
    """Those that match any pattern, or all if there is none."""
    wanted: set[str] = set()
    for pattern in patterns:
        if not (found := fnmatch.filter(OPERATIONS, pattern.strip().lower())):
            kinds = dict.fromkeys(name.replace("/", "/*\n").split("\n")[0] for name in OPERATIONS)
            raise InputError(
                f'No operation matches "{printable(pattern[:80])}". Try: {", ".join(kinds)}.'
            )
        wanted.update(found)
    return {name: each for name, each in OPERATIONS.items() if name in wanted or not wanted}
