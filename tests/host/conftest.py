import pytest

from support.desk import Centre


@pytest.fixture
def centre(tmp_path):
    return Centre.new(tmp_path / "kgc")


@pytest.fixture(autouse=True)
def no_passphrase_from_outside(monkeypatch):
    monkeypatch.delenv("IBI_PASSPHRASE", raising=False)
