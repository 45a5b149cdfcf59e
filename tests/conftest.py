import pytest

from dy2st_ops.checker import check_program
from dy2st_runtime import passes


@pytest.fixture(params=["interpreter", "native"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True, scope="session")
def _checked_passes_and_a_private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "after_each_pass", check_program)
        patch.setenv("DY2ST_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
