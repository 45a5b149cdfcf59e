"""A call that NumPy refuses raises NumPy's own error, behind the writes that came before it."""

import operator

import numpy as np
import pytest

import dy2st
from comparing import outcome

REFUSED = {
    "shapes": lambda x, i: x + i,
    "inner sizes": lambda x, i: x @ x,
    "in place into a smaller array": lambda x, i: operator.iadd(x[0], x),
    "in place into ints": lambda x, i: operator.itruediv(i, 2),
    "int too large": lambda x, i: i.astype("u1") + 256,
    "negative power": lambda x, i: i**-1,
    "no loop": lambda x, i: x & x,
    "index": lambda x, i: x[2],
    "index array": lambda x, i: x[i],
    "float index": lambda x, i: x[x],
    "mask": lambda x, i: x[i > 0],
    "scatter": lambda x, i: operator.setitem(x, i, 1),
    "NaN into ints": lambda x, i: operator.setitem(i, 0, x.sum() * np.nan),
    "read-only view": lambda x, i: np.diagonal(x).fill(0),
    "step of zero": lambda x, i: x[:: i[0]],
    "truth of many": lambda x, i: 1 if x else 0,
    "reshape": lambda x, i: x.reshape(4, -1),
    "negative size": lambda x, i: np.zeros(-len(x)),
    "axis": lambda x, i: x.sum(2),
    "maximum of nothing": lambda x, i: x[x > 99].max(),
    "average of nothing": lambda x, i: np.average(x[:0], 1),
    "ragged": lambda x, i: np.array([x[0], i]),
    "join": lambda x, i: np.concatenate([x, x.T]),
    "split": lambda x, i: np.split(i, 3),
    "strided out of dot": lambda x, i: np.dot(x, x[0], out=x[:, 0]),
    "unsafe out": lambda x, i: np.sqrt(i, out=i),
    "outs of two shapes": lambda x, i: np.divmod(i[:1], 3, out=(i[1:2], i[2:])),
    "signed choice": lambda x, i: np.select([i > 1], [1], i.astype("u1")),
    "NaN as a start for ints": lambda x, i: i.sum(initial=x.sum() * np.nan),
    "negative bin": lambda x, i: np.bincount(-i),
    "singular": lambda x, i: np.linalg.inv(x[:, :2] * 0),
    "not square": lambda x, i: np.linalg.det(x),
    "quantile of complex": lambda x, i: np.quantile(x * 1j, 0.5),
    "distribution": lambda x, i: np.random.normal(0, -x),
}


def failure(function):
    x, i = np.arange(6.0).reshape(2, 3), np.arange(4)
    with pytest.raises(Exception) as raised:
        function(x, i)
    return raised.type, str(raised.value), x.tolist(), i.tolist()


@pytest.mark.parametrize("refused", REFUSED.values(), ids=REFUSED)
def test_the_error_is_numpys(refused):
    def function(x, i):
        x += 1
        refused(x, i)
        x += 1

    compiled = dy2st.to_static(function, full_graph=True, backend="interpreter")
    assert failure(compiled) == failure(function)
    assert (compiled.stats.captures, compiled.stats.eager_calls) == (1, 0)


MISSPELLED = {
    "out of abs": lambda x, i: abs(x, out=x),
    "out of an operator": lambda x, i: operator.add(x, 1, out=x),
    "dtype of linalg.matmul": lambda x, i: np.linalg.matmul(i, i, dtype=float),
    "out of linalg.vecdot": lambda x, i: np.linalg.vecdot(x, x, x[:, 0]),
    "axes of linalg.tensordot": lambda x, i: np.linalg.tensordot(x, x, 2),
    "names in linalg.tensordot": lambda x, i: np.linalg.tensordot(a=x, b=x),
}


@pytest.mark.parametrize("misspelled", MISSPELLED.values(), ids=MISSPELLED)
def test_a_function_does_not_take_the_arguments_of_its_twin(misspelled):
    compiled = dy2st.to_static(misspelled, backend="interpreter")

    assert failure(compiled) == failure(misspelled)
    assert compiled.stats.captures == 1


@pytest.mark.parametrize("text", [b"\1\0", b"\3\2", b"", ""])
@pytest.mark.parametrize(
    "use",
    [
        *(lambda x, text: np.zeros(text), lambda x, text: x.reshape(text), np.tile, np.transpose),
        *(np.split, lambda x, text: np.fft.fftn(x, axes=text)),
    ],
)
def test_text_in_place_of_a_shape_or_of_axes_is_left_to_numpy(use, text):
    def function(x):
        return use(x, text)

    compiled, x = dy2st.to_static(function, backend="interpreter"), np.arange(6.0).reshape(2, 3)

    assert repr(outcome(compiled, x)) == repr(outcome(function, x))
    assert compiled.stats.captures


def test_text_in_other_places_is_one_graph():
    def function(x):
        return np.isscalar(""), np.einsum("", x[0]), x.astype(b"f4")

    compiled = dy2st.to_static(function, full_graph=True, backend="interpreter")

    assert repr(compiled(np.ones(2))) == repr(function(np.ones(2)))


@pytest.mark.parametrize("size", [-1.0, 2.0, "a", None, [2], range(2), np.arange(2), np.array(2)])
def test_ndindex_takes_and_refuses_what_numpys_does(size):
    def function():
        return list(np.ndindex(size))

    compiled = dy2st.to_static(function, backend="interpreter")

    assert repr(outcome(compiled)) == repr(outcome(function))
    assert compiled.stats.captures
