import pytest

from support.desk import Centre, desk


@pytest.fixture
def centre(tmp_path):
    """Of a scheme without a lock, where a slip in the agent costs the key."""
    return Centre.new(tmp_path / "kgc", "schnorr")


@pytest.fixture
def keyed(centre):
    """A board whose agent is running."""
    with desk() as running:
        running.provision(centre.issue("pump-01"))
        yield running
