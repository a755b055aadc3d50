"""The serial agent that runs on a board."""

import lib_ibi  # noqa: F401 - first, since each level of nested imports takes C stack
from ibi_agent._agent import Agent
from ibi_agent._entropy import Entropy
from ibi_agent._store import StoreError

__all__ = ["Agent", "Entropy", "StoreError"]
