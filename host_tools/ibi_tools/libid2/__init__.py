"""The key files and TCP exchange of libid2, so that its users can move over. Hosts only."""

from ibi_tools.libid2._exchange import Verdict, prove, verify
from ibi_tools.libid2._keys import load_public_key, load_user_key, read_identity

__all__ = ["Verdict", "load_public_key", "load_user_key", "prove", "read_identity", "verify"]
