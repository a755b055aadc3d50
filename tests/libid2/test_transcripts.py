"""Runs that libid2 itself made, replayed over TCP against each of our ends."""

import base64
import socket
from types import SimpleNamespace

import pytest

from ibi_tools import libid2
from ibi_tools.errors import InputError
from ibi_tools.libid2 import _schemes
from support.checkout import public_vectors

_HEX = "mpk", "usk", "id", "key_id", "go_ahead", "commit", "challenge", "response", "verdict"


@pytest.fixture
def runs(scheme, tmp_path):
    runs = []
    for number, fields in enumerate(public_vectors("libid2")["schemes"][scheme]):
        run = SimpleNamespace(**fields | {name: bytes.fromhex(fields[name]) for name in _HEX})
        public, run.key = tmp_path / f"{number}.public", tmp_path / f"{number}.key"
        public.write_bytes(base64.encodebytes(run.mpk))
        run.key.write_bytes(base64.encodebytes(run.usk))
        run.public = libid2.load_public_key(public, run.libid2_algo)
        runs.append(run)
    assert {run.kind for run in runs} == {"honest", "tampered", "lax"}
    return runs


def _draw(monkeypatch, scalars):
    monkeypatch.setattr(_schemes, "_random_scalar", map(bytearray, scalars).__next__)


def _replay(*steps):
    def peer(end):
        heard = []
        for message, answer in steps:
            end.sendall(message)
            heard.append(end.recv(len(answer), socket.MSG_WAITALL) if answer else b"")
        return heard

    return peer


def test_every_transcript_gets_its_strict_verdict(runs, talk, monkeypatch):
    for run in runs:
        _draw(monkeypatch, [run.challenge])
        answers = [run.go_ahead, run.challenge, b"\0" if run.strict_accept else b"\1"]
        prover = _replay(*zip([run.id, run.commit, run.response], answers, strict=True))
        verdict, heard = talk(lambda end, run=run: libid2.verify(end, run.public), prover)
        assert (verdict.accepted, verdict.identity) == (run.strict_accept, run.id), run.name
        assert heard == answers, run.name


def test_the_prover_reproduces_the_honest_transcripts(runs, talk, monkeypatch):
    for run in (run for run in runs if run.kind == "honest"):
        _draw(monkeypatch, map(bytes.fromhex, run.prover_nonce))
        key = libid2.load_user_key(run.key, run.public, run.id)
        answers = [run.id, run.commit, run.response, b""]
        messages = [b"", run.go_ahead, run.challenge, run.verdict]
        verifier = _replay(*zip(messages, answers, strict=True))
        verdict, heard = talk(lambda end, key=key: libid2.prove(end, key), verifier)
        assert verdict.accepted and heard == answers, run.name


def test_a_key_for_another_identity_is_not_used(runs):
    (run,) = (run for run in runs if run.id != run.key_id)
    with pytest.raises(InputError, match="another identity"):
        libid2.load_user_key(run.key, run.public, run.id)
