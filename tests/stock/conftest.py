import pytest

from support.desk import Centre


@pytest.fixture
def centre(tmp_path):
    return Centre.new(tmp_path / "kgc")
