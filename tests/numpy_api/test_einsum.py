"""`einsum` where the order of its products and sums decides the result."""

import numpy as np
import pytest

import dy2st

INF, NAN = np.inf, np.nan


def full(shape, value, dtype="f4"):
    return np.full(shape, value, dtype)


@pytest.mark.parametrize("backend", ["native", "interpreter"])
@pytest.mark.parametrize(
    ("subscripts", "operands"),
    [
        ("ij,jk,k->i", [full((2, 2), 1e-30), full((2, 2), 1e20), full(2, 1e20)]),
        ("i,j,j->i", [full(2, 1e30), full(3, 1e-25), full(3, 1e-25)]),
        ("i,j,j->i", [full(2, 1e-300, "c16"), full(3, 1e200j, "c16"), full(3, 1e200, "c16")]),
        ("i,j,j->i", [full(2, 1e-3, "f2"), full(3, 512, "f2"), full(3, 512, "f2")]),
        ("ei,ei,e->e", [[[0.0, 1.0]], [[1.0, 1.0]], [INF]]),
        ("i,ij,j->", [[1.0, 1.0], [[1.0, 0.0], [1.0, 1.0]], [1.0, INF]]),
        ("ij,jk,k->i", [[[1.0, 1.0]], [[1.0, -2.0], [1.0, 1.0]], [1.0, INF]]),
        ("ij,i->i", [np.ones((1, 0)), [NAN]]),
        ("ij,i->i", [[[0.0, 1.0]], [INF]]),
    ],
)
def test_extreme_values_give_numpys_result_and_ordinary_ones_still_do(
    subscripts, operands, backend
):
    def function(*arrays):
        return np.einsum(subscripts, *arrays)

    compiled = dy2st.to_static(function, full_graph=True, backend=backend)
    extreme = [*map(np.asarray, operands)]
    for arrays in (extreme, [np.full_like(array, 3) for array in extreme]):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(compiled(*arrays), function(*arrays), 1e-6, strict=True)
    assert compiled.stats.captures == 1
