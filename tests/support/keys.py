"""Test keys and the protocol's vectors."""

import json
from datetime import UTC, datetime
from pathlib import Path

import lib_ibi

DATA = Path(__file__).resolve().parents[1] / "data"
VECTORS = json.loads((DATA / "ibi.json").read_text())
L = 2**252 + 27742317777372353535851937790883648493
LATER = datetime(2099, 1, 1, tzinfo=UTC)
SEED = bytes(range(32))
IDENTITY = lib_ibi.pack_identity("pump-01")
PLAIN = ["schnorr", "tight", "twin"]
LOCKED = ["rs-schnorr", "rs-twin", "rs-compact"]
ALL = PLAIN + LOCKED


def constant(size):
    return b"\x07" * size


class Party:
    """One key, and provers and verifiers for it."""

    def __init__(self, name, seed=SEED, identity=IDENTITY):
        self.scheme = lib_ibi.SCHEMES[name]
        self.identity = identity
        self.mpk = self.scheme.setup(seed)
        self.usk = self.scheme.extract(seed, identity)

    def prover(self, **options):
        return lib_ibi.Prover(self.scheme, self.mpk, self.identity, self.usk, **options)

    def verifier(self, **options):
        return lib_ibi.Verifier(self.scheme, self.mpk, self.identity, **options)


def run(prover, verifier):
    """One accepted run: (lock, commit, challenge, response)."""
    lock = verifier.lock()
    commit = prover.commit(lock)
    challenge = verifier.challenge(commit)
    response = prover.respond(challenge)
    verifier.check(response)
    return lock, commit, challenge, response
