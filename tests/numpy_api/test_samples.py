"""Every sample gives NumPy's result, from one graph that is captured once for all sizes.

Machine code for the whole table takes most of a minute, so only a fixed share of it runs natively
unless `DY2ST_TEST_ALL_NATIVE=1` is set.
"""

import os
import zlib

import pytest

import dy2st
from numpy_api.observing import assert_behaves_alike
from numpy_api.table import all_samples

_ONE_IN = 1 if os.environ.get("DY2ST_TEST_ALL_NATIVE") else 8


def _ways():
    for sample in all_samples():
        yield pytest.param(sample, "interpreter", id=f"interpreter-{sample.name}")
        if zlib.crc32(sample.name.encode()) % _ONE_IN == 0:
            yield pytest.param(sample, "native", id=f"native-{sample.name}")


@pytest.mark.parametrize(("sample", "backend"), list(_ways()))
def test_sample_behaves_as_numpy_in_one_graph(sample, backend):
    compiled = dy2st.to_static(sample.function, full_graph=True, backend=backend)
    assert_behaves_alike(sample, compiled)
    assert 1 <= compiled.stats.captures <= sample.captures
    assert compiled.stats.graph_breaks == 0
