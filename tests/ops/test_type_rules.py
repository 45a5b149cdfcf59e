"""Each op's rules against its NumPy kernel, on seeded random operands of any size and strides.

The rules see the operands once with their real sizes and once with symbols in their place. What
they say of types, requirements and strides must hold of the real result.
"""

import numpy as np
import pytest

from dy2st_ops import layouts
from dy2st_ops.library import elementwise, indexing, memory, products, reductions, stretching, views
from dy2st_ops.sizes import as_symbol, substitute, symbol
from dy2st_ops.types import DTYPES, Array, Number, type_of

SIZES = (0, 1, 1, 2, 2, 3, 3, 4, 6)


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one_of(self, options):
        return options[self.rng.integers(len(options))]

    def shape(self, least_ndim=1):
        return [self.one_of(SIZES) for _ in range(self.rng.integers(least_ndim, 4))]

    def near(self, shape):
        """A shape that usually broadcasts with `shape`."""
        kept = shape[self.rng.integers(len(shape)) :]
        return [self.one_of([size] * 5 + [1, 1, 2]) for size in kept]

    def array(self, shape=None, dtype=None):
        """In any memory order, sometimes with gaps or backwards."""
        shape = self.shape() if shape is None else shape
        order = self.rng.permutation(len(shape))
        steps = [self.one_of([1, 1, 1, 1, 2, -1]) for _ in shape]
        dtype = self.one_of(DTYPES) if dtype is None else dtype
        base = np.zeros([shape[axis] * abs(steps[axis]) for axis in order], dtype)
        return base.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]

    def axis(self, x):
        return int(self.rng.integers(x.ndim))


def ufunc(draw, x):
    function = draw.one_of([np.add, np.less, np.maximum])
    return elementwise.Ufunc(function), x, draw.array(draw.near(x.shape), x.dtype)


def select(draw, x):
    return elementwise.Select(), draw.array(draw.near(x.shape), bool), x, x.dtype.type()


def cast(draw, x):
    return elementwise.Cast(np.dtype(complex)), x


def copy(draw, x):
    return elementwise.Copy(draw.one_of("CK")), x


def empty_like(draw, x):
    return memory.EmptyLike(x.dtype), x, *x.shape


def store(draw, x):
    return memory.Store(), x, draw.array(draw.near(x.shape), x.dtype)


def reduce(draw, x):
    axes = tuple(sorted({draw.axis(x), draw.axis(x)}))
    return reductions.Reduce(draw.one_of([np.add, np.maximum]), axes, draw.one_of([True, False])), x


def arg_reduce(draw, x):
    return reductions.ArgReduce(True, draw.axis(x)), x


def accumulate(draw, x):
    return reductions.Accumulate(np.add, draw.axis(x)), x


def matmul(draw, x):
    left = draw.array(draw.shape(2), x.dtype)
    inner = draw.one_of([left.shape[-1]] * 5 + [2])
    return products.Matmul(), left, draw.array([*draw.near(left.shape)[:-2], inner, 3], x.dtype)


def gather(draw, x):
    source = draw.array([size + 1 for size in x.shape])
    index = draw.array(dtype=np.int64)
    others = [draw.array(draw.near(index.shape), np.int64) for _ in range(draw.axis(x))]
    return indexing.Gather(), source, index, *others


def index(draw, x):
    return views.Index(draw.axis(x)), x, draw.one_of([0, 1, -1, -3])


def slice_(draw, x):
    axis, step = draw.axis(x), draw.one_of([1, 2, -1])
    taken = range(x.shape[axis])[::step]
    return views.Slice(axis), x, taken.start, len(taken), step


def transpose(draw, x):
    return views.Transpose((None, *map(int, draw.rng.permutation(x.ndim)))), x


def reshape(draw, x):
    cut = draw.axis(x)
    merged = int(np.prod(x.shape[:cut])), int(np.prod(x.shape[cut:]))
    return views.Reshape(), x, *draw.one_of([merged, merged[::-1], [x.size], [2, x.size // 2]])


def broadcast_to(draw, x):
    return views.BroadcastTo(), draw.array(draw.near(x.shape)), *x.shape


def diagonal(draw, x):
    return views.Diagonal(), draw.array(draw.shape(2))


def component(draw, x):
    return views.Component(True), draw.array(dtype=np.complex64)


def expand(draw, x):
    source = draw.array(draw.near(x.shape))
    return stretching.Expand(), source, *(draw.one_of([size, size, -1]) for size in x.shape)


def tile(draw, x):
    return stretching.Tile(), x, *draw.shape()


def reduce_as(draw, x):
    return stretching.ReduceAs(), x, *draw.one_of([x.shape, [1], [1] * x.ndim, []])


CASES = [
    *(ufunc, select, cast, copy, empty_like, store, reduce, arg_reduce, accumulate, matmul),
    *(gather, index, slice_, transpose, reshape, broadcast_to, diagonal, component),
    *(expand, tile, reduce_as),
]


def strides_of(array):
    return tuple(stride // array.itemsize for stride in array.strides)


def exact_type(value, known):
    if isinstance(value, np.ndarray):
        return Array(value.dtype, value.shape, strides_of(value))
    return type_of(value)


def symbolic_type(value, known):
    """As a specialised program sees it: equal sizes above 1 are one symbol, which is at least 2."""

    def named(size):
        if size > 1 and size not in known:
            known[size] = symbol(least=2)
        return known.get(size, size)

    exact = exact_type(value, known)
    if not isinstance(exact, Array):
        return Number(int, named(value)) if type(value) is int else exact
    shape, order = tuple(map(named, value.shape)), layouts.dense_order(exact)
    strides = (None,) * value.ndim if order is None else layouts.dense_strides(shape, order)
    return Array(value.dtype, shape, strides)


@pytest.mark.parametrize("typed", [exact_type, symbolic_type])
@pytest.mark.parametrize("case", CASES)
def test_rules_agree_with_the_kernel(case, typed):
    draw, successes = Draw(0), 0
    for _ in range(120):
        op, *operands = case(draw, draw.array())
        known = {}
        types = [typed(operand, known) for operand in operands]
        values = {as_symbol(name): size for size, name in known.items()}

        def real(size, values=values):
            return substitute(size, values)

        if not all(each.relation.map_sizes(real).verdict() for each in op.requires(*types)):
            with pytest.raises((ValueError, IndexError)):
                op.kernel(*operands)
            continue
        successes += 1
        result = op.kernel(*operands)
        for inferred in op.result_types(types):
            assert (type(inferred), inferred.dtype) == (type(type_of(result)), result.dtype)
            assert tuple(map(real, inferred.shape)) == result.shape, (op, types)
            if isinstance(inferred, Array) and result.size:
                claims = zip(
                    result.shape, op.layout(inferred, types), strides_of(result), strict=True
                )
                for size, claimed, stride in claims:
                    assert size == 1 or claimed is None or real(claimed) == stride, (op, types)
    assert successes > 30


def test_a_reshape_is_said_to_be_a_view_or_a_copy_exactly_as_numpy_decides():
    draw, seen = Draw(1), set()
    for _ in range(600):
        _, x, *shape = reshape(draw, draw.array())
        if x.size and np.prod(shape) == x.size:
            seen.add(is_view := np.shares_memory(x.reshape(shape), x))
            type_ = exact_type(x, {})
            assert (layouts.reshaped_strides(type_, tuple(shape)) is not None) == is_view, type_
            assert layouts.reshape_must_copy(type_, tuple(shape)) != is_view, type_
    assert seen == {True, False}


def test_density_is_numpys_contiguity():
    draw = Draw(2)
    for x in (draw.array() for _ in range(600)):
        if x.size:
            type_ = exact_type(x, {})
            assert layouts.is_dense_in(type_) == x.flags.c_contiguous
            assert layouts.is_dense_in(type_, range(x.ndim)[::-1]) == x.flags.f_contiguous
