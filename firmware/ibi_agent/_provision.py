"""What `ibi provision` calls through the raw REPL. The agent never loads this."""

import binascii
import sys

from ibi_agent import _files, _store
from lib_ibi import SCHEMES
from lib_ibi._group import group
from lib_ibi._schemes import check_agent_context

_MAIN = b"import ibi_agent\n\nibi_agent.Agent().run()\n"


def describe() -> None:
    """Print what the board holds as lines of `name=value`, none of them secret."""
    print("runtime=" + sys.implementation.name)
    print("backend=" + group.BACKEND)
    main = _files.read("main.py", len(_MAIN) + 1)
    print("main=" + ("none" if main is None else "ours" if main == _MAIN else "theirs"))
    try:
        key = _store.load()
        if key:
            print("scheme=" + key.scheme.name)
            for name in ("mpk", "identity", "context"):
                print(name + "=" + binascii.hexlify(getattr(key, name)).decode())
            _store.read_count(key.salt)
    except _store.StoreError as error:
        print("problem=" + str(error))


def install_key(
    scheme: str, mpk: bytes, identity: bytes, usk: bytes, context: bytes, salt: bytes
) -> None:
    """Check the key with the board's own arithmetic, and only then put it in force."""
    key = _store.Key(SCHEMES[scheme], mpk, identity, bytearray(usk), context, bytearray(salt))
    try:
        key.scheme.check_key(mpk, identity, key.usk)
        check_agent_context(context)
        _store.save(key)
    finally:
        key.wipe()


def install_main() -> None:
    _files.write("main.py", _MAIN)
