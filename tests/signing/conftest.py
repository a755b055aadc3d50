import contextlib
import threading

import pytest

from ibi_tools.signing import Helper, write_helper_files
from support.desk import Centre


class Fleet:
    """A key centre with one board of each variant, named after it, and its helpers."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.centre = Centre.new(folder / "kgc")
        self.keys = {
            name: self.issue(name, name) for name in ("direct", "esem", "esem2", "schnorr")
        }
        self.files = self.export()
        self.helpers = [self.serve(file) for file in self.files]

    def issue(self, name, variant="direct", expires=None):
        return Centre(self.centre.folder, sign=variant).issue(name, expires)

    def export(self):
        return write_helper_files(self.centre, self.folder / "helpers")

    def serve(self, file, **options):
        helper = self._stack.enter_context(Helper(file, ("127.0.0.1", 0), **options))
        threading.Thread(target=helper.run, daemon=True).start()
        return helper.address

    def options(self, helpers=None):
        addresses = self.helpers if helpers is None else helpers
        return "--trust", self.centre.trust_path, *(f"--helper={port}" for _, port in addresses)


@pytest.fixture
def new_fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda: Fleet(tmp_path_factory.mktemp("fleet"), stack)


@pytest.fixture
def fleet(new_fleet):
    return new_fleet()
