import json
import os

import pytest
from filelock import FileLock

from ibi_tools.lab._tables import Reports


@pytest.fixture(scope="session")
def reports(tmp_path_factory, count):
    """Every core's measurements, made once for all of pytest's processes."""
    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "reports.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.write_text(json.dumps(Reports.measure(pairings=count(False, True))))
    return Reports(*json.loads(path.read_text()))
