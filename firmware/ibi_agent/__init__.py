"""The serial agent that runs on a board."""
