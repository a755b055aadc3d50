"""The whole story on an emulated board, through the code that the real commands use."""

import tempfile
from dataclasses import dataclass

from ibi_tools.emulate import emulate
from ibi_tools.keys import Key
from ibi_tools.kgc import KeyCentre
from ibi_tools.port import Port
from ibi_tools.provision import Provisioned, provision
from ibi_tools.trust import Trust
from ibi_tools.verify import Verdict, _identify, verify
from lib_ibi import frames

_NAME = "pump-01"
_TIMEOUT = 60  # an emulator on a busy machine


@dataclass(frozen=True)
class Demo:
    key: Key
    board: Provisioned
    honest: Verdict
    impostor: Verdict


def demo(board: str, scheme: str) -> Demo:
    with tempfile.TemporaryDirectory(prefix="ibi-demo-") as folder:
        centre = KeyCentre.create(folder, scheme, passphrase=None)
        key, trust = centre.issue(_NAME), Trust.load(centre.trust_path)
    with emulate(board) as emulator, Port(emulator.port) as port:
        provisioned = provision(port, key, timeout=_TIMEOUT)
        honest = verify(port, trust, expect=_NAME, timeout=_TIMEOUT)

    # The impostor has all that is public, and all that it overheard.
    _, commit, _, response = honest.messages or (b"",) * 4
    recording = {
        frames.HELLO: frames.pack_hello(key.scheme, key.mpk, key.identity),
        frames.LOCK: commit,
        frames.CHALLENGE: response,
    }
    impostor = _identify(lambda kind, _: recording[kind], "the impostor", [trust], b"", _NAME)
    return Demo(key, provisioned, honest, impostor)
