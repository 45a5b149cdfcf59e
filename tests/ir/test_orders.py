"""An order that is inferred from part of the truth is the one that NumPy gives."""

import numpy as np
import pytest

from dy2st_ops.layouts import dense_strides
from dy2st_ops.result_orders import Prototype, joined_order, kept_order
from dy2st_ops.sizes import broadcast, symbol
from dy2st_ops.types import Array


def partly_known(random, shape):
    """An array in any order, and a type that may not know its sizes or its strides."""
    order = random.permutation(len(shape)).tolist()
    array = np.ones([shape[axis] for axis in order]).transpose(np.argsort(order))
    sizes = tuple(symbol() if random.random() < 0.3 else size for size in shape)
    strides = dense_strides(sizes, order) if random.random() < 0.8 else (None,) * len(shape)
    return array, Array(array.dtype, sizes, strides)


def product(random):
    shapes = random.choice([1, 3, 3], (2, 3)).tolist()
    (a, left), (b, right) = (partly_known(random, shape) for shape in shapes)
    return a * b, tuple(map(broadcast, left.shape, right.shape)), (left, right)


def concatenation(random):
    shape = random.choice([1, 3, 3], 3).tolist()
    (a, left), (b, right) = (partly_known(random, shape) for _ in range(2))
    return np.concatenate([a, b]), (left.shape[0] + right.shape[0], *left.shape[1:]), (left, right)


@pytest.mark.parametrize(("make", "infer"), [(product, kept_order), (concatenation, joined_order)])
def test_a_known_order_is_numpys(make, infer):
    random, known = np.random.default_rng(0), 0
    for _ in range(1000):
        result, shape, types = make(random)
        order = infer(shape, [(type_, Prototype(0, (0, 1, 2))) for type_ in types])
        if order is not None:
            known += 1
            assert result.transpose(order).flags.c_contiguous, types

    assert known > 400
