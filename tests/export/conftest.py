import pytest

import dy2st


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dy2st"


@pytest.fixture
def reloaded(path):
    """Saves a function, and loads it for the interpreter unless told."""

    def save_and_load(function, *specs, backend="interpreter"):
        dy2st.save(function, path, list(specs) or None)
        return dy2st.load(path, backend=backend)

    return save_and_load
