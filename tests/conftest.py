import pytest

from dy2st_ops.checker import check_program
from dy2st_runtime import passes


def pytest_addoption(parser):
    parser.addoption(
        "--guard-pages",
        choices=("before", "behind"),
        help="put a page that traps on this side of every buffer",
    )


@pytest.fixture(params=["interpreter", "native"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True, scope="session")
def _checked_passes_and_a_private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "after_each_pass", check_program)
        patch.setenv("DY2ST_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _guard_pages(request, _checked_passes_and_a_private_cache):
    if side := request.config.getoption("--guard-pages"):
        import guard_pages  # it needs llvmlite

        guard_pages.install(side)
