"""The operators give the results and refusals that Paddle 3.3.1 computed, in `vectors.json`."""

import json
from pathlib import Path

import numpy as np
import pytest

import dy2st

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())


def decoded(value):
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if isinstance(value, dict) and "dtype" not in value:
        return {name: decoded(item) for name, item in value.items()}
    if isinstance(value, dict):
        data = [complex(item) if isinstance(item, str) else item for item in value["data"]]
        return np.array(data, value["dtype"]).reshape(value["shape"])
    return value


def assert_same(actual, wanted):
    if isinstance(wanted, list):
        for pair in zip(actual, wanted, strict=True):
            assert_same(*pair)
    elif wanted is None:
        assert actual is None
    else:
        assert type(actual) is np.ndarray
        np.testing.assert_allclose(actual, wanted, rtol=1e-12, atol=1e-15, strict=True)


@pytest.mark.parametrize("way", ["eager", "interpreter", "native"])
@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["op"])
def test_operator_gives_the_result_or_refuses(vector, way):
    operator = getattr(dy2st.ops, vector["op"])

    def call(arguments, keywords):
        return operator(*arguments, **keywords)

    if way != "eager":
        call = dy2st.to_static(call, full_graph=True, backend=way)
    given = decoded(vector["args"]), decoded(vector["kwargs"])
    if vector["result"] == "error":
        with pytest.raises((ValueError, IndexError, AssertionError)) as refusal:
            call(*given)
        assert not isinstance(refusal.value, dy2st.CaptureError)
    else:
        assert_same(call(*given), decoded(vector["result"]))
    assert way == "eager" or (call.stats.captures, call.stats.graph_breaks) == (1, 0)
