import base64
import hashlib
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ibi_tools import libid2
from ibi_tools.libid2 import _exchange
from lib_ibi._group import group
from support.keys import L


def _scalar(n):
    return (n % L).to_bytes(32, "little")


def _issue(scheme, identity, seed):
    """libid2's Setup and Extract, from the logarithm of each point."""
    a, a2, r, r2, h = (random.Random(f"{seed}/{i}").randrange(L) for i in range(5))
    if scheme != "twn":
        a2 = r2 = 0
    logs = h, -a - a2 * h, -a * h, r + r2 * h, r * h
    H, A, A2, U, V = (group.base_mult(_scalar(n)) for n in logs)
    hashed = identity + (U + V + A + A2 if scheme == "tsc" else U + A)
    n = int.from_bytes(hashlib.sha512(hashed).digest(), "little")
    s, s2, x = _scalar(r + n * a), _scalar(r2 + n * a2), _scalar(n)
    return {
        "sch": (A, s + x + U),
        "tsc": (H + A + A2, s + x + U + V),
        "twn": (H + A, s + s2 + x + U + H),
    }[scheme]


@pytest.fixture(params=["sch", "tsc", "twn"])
def scheme(request):
    return request.param


@pytest.fixture
def issue(tmp_path):
    """Key files as libid2 writes them, and what they load as."""

    def issue(scheme, identity=b"alice\n\0", seed=0):
        mpk, usk = _issue(scheme, identity, seed)
        folder = tmp_path / f"{scheme}-{seed}"
        folder.mkdir(exist_ok=True)
        files = SimpleNamespace(
            mpk=mpk, usk=usk, public=folder / "public", key=folder / "key", id=folder / "id.txt"
        )
        files.public.write_bytes(base64.encodebytes(mpk))
        files.key.write_bytes(base64.encodebytes(usk))
        files.id.write_bytes(identity[:-1])
        files.master = libid2.load_public_key(files.public, scheme)
        files.user = libid2.load_user_key(files.key, files.master, identity)
        return files

    return issue


@pytest.fixture
def talk(monkeypatch):
    """talk(first, second): what each gives at its end of a new loopback connection."""
    monkeypatch.setattr(_exchange, "_QUIET_SECONDS", 0.002)  # enough for what is sent at once

    def run(function, end):
        with end:
            end.settimeout(20)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return function(end)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:

        def talk(first, second):
            other = pool.submit(run, second, socket.create_connection(listener.getsockname()))
            return run(first, listener.accept()[0]), other.result()

        yield talk
