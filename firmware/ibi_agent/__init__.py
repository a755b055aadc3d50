"""The serial agent that runs on a board."""

from ibi_agent._agent import Agent
from ibi_agent._entropy import Entropy
from ibi_agent._store import StoreError

__all__ = ["Agent", "Entropy", "StoreError"]
