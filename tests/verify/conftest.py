import tempfile

import pytest


@pytest.fixture(autouse=True)
def _reproducers_go_to_the_tests_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
