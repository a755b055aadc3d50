import pytest


@pytest.fixture(autouse=True)
def no_passphrase_from_outside(monkeypatch):
    monkeypatch.delenv("IBI_PASSPHRASE", raising=False)
    monkeypatch.delenv("IBI_NEW_PASSPHRASE", raising=False)


@pytest.fixture
def new_machine(tmp_path_factory, monkeypatch):
    """Call it to go on with an empty state folder."""
    return lambda: monkeypatch.setenv("IBI_STATE", str(tmp_path_factory.mktemp("state")))
