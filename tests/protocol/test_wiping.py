"""Every buffer that is computed from a secret is zero once its work is done.

A board runs the same lines, and there its heap outlasts a reset.
"""

import contextlib
import itertools

import pytest

from lib_ibi import SCHEMES, Rejected, _act, _prover, _update_key, frames, pack_identity, pairwise
from lib_ibi._conversation import Refused, drive
from lib_ibi._group import group
from lib_ibi._pairing import _ONE, pairing
from lib_ibi.signatures import VARIANTS, Signer
from support.keys import ALL, IDENTITY, PLAIN, SEED, Party, constant

WATCHED = {
    group: ("h32", "hs", "scalar_is_canonical"),
    pairing: ("decode", "encode", "mult", "pair", "scalar_add", "scalar_reduce"),
}
KINDS_OF_KEY = [*SCHEMES.values(), pairwise.SCHEME]


class Trail:
    """Follows secrets through the arithmetic, and keeps each buffer that holds one."""

    def __init__(self):
        self._secrets, self._buffers = set(), []

    def follow(self, scheme, usk):
        starts = (0, 48) if scheme is pairwise.SCHEME else range(0, scheme.response_size - 31, 32)
        self._secrets |= {usk[at : at + 32] for at in starts}

    def follow_seed(self):
        self._secrets.add(SEED)

    def left(self):
        assert self._buffers
        return {bytes(buffer) for buffer in self._buffers if any(buffer)}

    def watching(self, function):
        def watched(*arguments):
            flat = [x for each in arguments for x in (each if type(each) is tuple else [each])]
            whole = [getattr(each, "obj", each) for each in flat if not isinstance(each, int)]
            secret = [each for each in whole if any(s in each for s in self._secrets)]
            self._buffers += [each for each in secret if type(each) is bytearray]
            result = function(*arguments)
            if secret and type(result) is bytearray and not result.endswith(_ONE):
                self._secrets.add(bytes(result))
                self._buffers.append(result)
            return result

        return watched


@pytest.fixture
def trail(monkeypatch):
    trail = Trail()
    for module, names in WATCHED.items():
        for name in names:
            monkeypatch.setattr(module, name, trail.watching(getattr(module, name)))
    return trail


def followed(trail, name):
    party = Party(name)
    trail.follow(party.scheme, party.usk)
    return party


@pytest.mark.parametrize("scheme", KINDS_OF_KEY, ids=repr)
def test_setup_and_extract_leave_nothing_of_the_master_key(trail, scheme):
    trail.follow_seed()
    scheme.setup(SEED)
    scheme.extract(SEED, IDENTITY)
    assert not trail.left()


@pytest.mark.parametrize("scheme", KINDS_OF_KEY, ids=repr)
def test_checking_a_key_leaves_nothing_of_it(trail, scheme):
    mpk, usk = scheme.setup(SEED), scheme.extract(SEED, IDENTITY)
    trail.follow(scheme, usk)
    scheme.check_key(mpk, IDENTITY, usk)
    assert not trail.left()


def test_refusing_a_damaged_key_leaves_nothing_of_its_sound_part(trail):
    party = followed(trail, "twin")
    with pytest.raises(Rejected, match="invalid scalar"):
        party.scheme.check_key(party.mpk, IDENTITY, party.usk[:32] + b"\xff" * 32 + party.usk[64:])
    assert not trail.left()


@pytest.mark.parametrize("name", [*ALL, "bls"])
def test_runs_that_are_answered_or_replaced_leave_only_their_messages(trail, name):
    party = followed(trail, name)
    prover, challenge = party.prover(), party.scheme._lock.new_challenge(constant)
    prover.prepare()
    prover.prepare()
    replaced, commit = (prover.commit(party.scheme._lock.close(challenge)) for _ in range(2))
    response = prover.respond(challenge)
    prover._wipe()
    assert trail.left() <= {replaced, commit, response}


@pytest.mark.parametrize("name", PLAIN)
def test_what_a_forked_child_forgets_it_also_wipes(name):
    prover = Party(name).prover()
    prover.commit()
    prover.prepare()
    nonces = [n for runs in (_prover._open, _prover._prepared) for n in runs[prover._key_id][1]]
    _prover._forget_nonces()
    assert nonces and not any(map(any, nonces))


@pytest.mark.parametrize(
    "ending", [None, Refused(frames.BAD_PROOF), OSError(), KeyboardInterrupt()]
)
@pytest.mark.parametrize("at", [frames.ACT, frames.COMMIT, frames.RESPONSE])
def test_asking_a_door_leaves_no_key_and_no_nonce_however_it_ends(trail, at, ending):
    party = followed(trail, "schnorr")
    hello = frames.pack_hello(party.scheme, party.mpk, pack_identity("door"))

    def ask(kind, _):
        if kind == at and ending:
            raise ending
        return {frames.HELLO: hello, frames.COMMIT: bytes(32)}.get(kind, b"")

    conversation = _act.request(party, "door", b"open")  # kept, as a traceback would keep it
    with contextlib.suppress(_act.Denied, OSError, KeyboardInterrupt):
        drive(conversation, ask)
    assert not trail.left()


def test_a_wiped_channel_leaves_nothing_and_seals_nothing(trail):
    scheme = pairwise.SCHEME
    mpk, usk = scheme.setup(SEED), scheme.extract(SEED, IDENTITY)
    trail.follow(scheme, usk)
    channel = pairwise.Channel(mpk, IDENTITY, usk, pack_identity("valve"), lambda *_: 0)
    channel.seal(b"data")
    assert len(trail.left()) == 2  # a key for each direction
    channel.wipe()
    assert not trail.left()
    with pytest.raises(IndexError):
        channel.seal(b"data")


@pytest.mark.parametrize("name", VARIANTS)
def test_a_wiped_signer_leaves_no_seed_and_no_nonce(trail, name):
    variant = VARIANTS[name]
    mpk, usk = variant.setup(SEED), variant.extract(SEED, IDENTITY)
    trail.follow(variant, usk)
    signer = Signer(variant, mpk, IDENTITY, usk)
    if name == "schnorr":  # on a board, the others sign within the native module
        signer.sign(b"reading")
    signer.wipe()
    assert not trail.left()


def fail_each_call_in_turn(monkeypatch, work):
    """Run `work` with its first call of the arithmetic out of memory, then its second, etc."""
    left = 0

    def failing(function):
        def call(*arguments):
            nonlocal left
            if not (left := left - 1):
                raise MemoryError
            return function(*arguments)

        return call

    for name in "h32", "hs", "base_mult", "scalar_mul_add":
        monkeypatch.setattr(group, name, failing(getattr(group, name)))
    for name in "scalar_reduce", "mult":
        monkeypatch.setattr(pairing, name, failing(getattr(pairing, name)))
    for turn in itertools.count(1):
        left = turn
        with contextlib.suppress(MemoryError):
            work()
            return turn - 1


@pytest.mark.parametrize("scheme", [*KINDS_OF_KEY, _update_key.SCHEME], ids=repr)
def test_setup_and_extract_that_fail_at_any_step_leave_no_master_key(trail, monkeypatch, scheme):
    trail.follow_seed()

    def issue():
        scheme.setup(SEED)
        scheme.extract(SEED, IDENTITY)

    assert fail_each_call_in_turn(monkeypatch, issue) >= 2
    assert not trail.left()


@pytest.mark.parametrize("name", ["rs-compact", "twin", "bls"])
def test_a_prover_that_fails_at_any_step_leaves_no_key_and_no_nonce(trail, monkeypatch, name):
    party = followed(trail, name)
    challenge = party.scheme._lock.new_challenge(constant)
    lock, sent = party.scheme._lock.close(challenge), set()

    def prove():
        prover = party.prover()
        try:
            sent.add(prover.commit(lock))
            sent.add(prover.respond(challenge))
        finally:
            prover._wipe()

    assert fail_each_call_in_turn(monkeypatch, prove) >= 5
    assert trail.left() <= sent


def test_a_key_check_that_fails_at_any_step_leaves_no_key(trail, monkeypatch):
    party = followed(trail, "twin")
    arguments = party.mpk, IDENTITY, party.usk
    assert fail_each_call_in_turn(monkeypatch, lambda: party.scheme.check_key(*arguments))
    assert not trail.left()


@pytest.mark.parametrize("name", VARIANTS)
def test_a_signer_that_is_refused_or_fails_at_any_step_leaves_no_key(trail, monkeypatch, name):
    variant = VARIANTS[name]
    mpk, usk = variant.setup(SEED), variant.extract(SEED, IDENTITY)
    trail.follow(variant, usk)

    def sign():
        signer = Signer(variant, mpk, IDENTITY, usk)
        try:
            if name == "schnorr":
                signer.sign(b"reading")
        finally:
            signer.wipe()

    with pytest.raises(Rejected, match="context"):
        Signer(variant, mpk, IDENTITY, usk, bytes(256))
    assert fail_each_call_in_turn(monkeypatch, sign) >= 6
    assert not trail.left()
