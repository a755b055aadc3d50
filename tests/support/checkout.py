"""Where the checkout's files are, and what a test does when it lacks something."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def absent(why):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


def public_vectors(name):
    """They are others' data, and so are kept outside the repository."""
    path = ROOT.parent / "shared/vectors" / f"{name}.json"
    if not path.exists():
        absent(f"the public vectors are not at {path}")
    return json.loads(path.read_text())


def slow(*values):
    """Parameters that only --full runs."""
    return [pytest.param(*v if type(v) is tuple else [v], marks=pytest.mark.slow) for v in values]
