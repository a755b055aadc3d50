"""Checks of tests/data/ibi.json. The same text runs on CPython and on a board."""

from binascii import unhexlify

import lib_ibi


def _bytes(case):
    return {name: unhexlify(value) for name, value in case.items()}


def _prover(scheme, v):
    return lib_ibi.Prover(
        scheme, v["mpk"], v["identity"], v["usk"], v["context"], lambda n: v["fresh"]
    )


def _verify(scheme, v):
    draws = [v["challenge"][32:], v["challenge"][:32]]
    verifier = lib_ibi.Verifier(
        scheme, v["mpk"], v["identity"], v["context"], lambda n: draws.pop() + bytes(n - 32)
    )
    lock, challenge = verifier.lock(), verifier.challenge(v["commit"])
    verifier.check(v["response"])
    return lock, challenge


def _outcome(function, *arguments):
    try:
        function(*arguments)
    except lib_ibi.Rejected:
        return "rejected"
    return "accepted"


def honest(name, case):
    """The fields that came out differently."""
    scheme, v = lib_ibi.SCHEMES[name], _bytes(case)
    scheme.check_key(v["mpk"], v["identity"], v["usk"])
    prover = _prover(scheme, v)
    got = {"mpk": scheme.setup(v["seed"]), "usk": scheme.extract(v["seed"], v["identity"])}
    got["commit"] = prover.commit(v["lock"])
    got["response"] = prover.respond(v["challenge"])
    got["lock"], got["challenge"] = _verify(scheme, v)
    return [field for field in got if got[field] != v[field] or type(got[field]) is not bytes]


def verifier_outcome(name, case, changes):
    v = _bytes(case)
    v.update(_bytes(changes))
    return _outcome(_verify, lib_ibi.SCHEMES[name], v)


def prover_outcome(name, case, challenge):
    v = _bytes(case)
    prover = _prover(lib_ibi.SCHEMES[name], v)
    prover.commit(v["lock"])
    return _outcome(prover.respond, unhexlify(challenge))
