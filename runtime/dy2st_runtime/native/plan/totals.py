"""The statements of a reduction by a ufunc."""

from __future__ import annotations

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.layouts import dense_strides
from dy2st_ops.library.elementwise import Cast
from dy2st_ops.library.numbers import Constant
from dy2st_ops.sizes import as_symbol, at_most, product_of, symbol
from dy2st_ops.types import Array, Scalar
from dy2st_runtime.native.kernels.ufuncs import identity_of
from dy2st_runtime.native.plan.domains import (
    loops_over,
    memory_order,
)
from dy2st_runtime.native.plan.statements import (
    CHUNK,
    SHORT_AXIS,
    Access,
    Apply,
    Expr,
    Read,
    Statement,
    Uniform,
)
from dy2st_runtime.native.support.threads import most_chunks
from dy2st_runtime.passes.memory_order import keeps_its_order

_FEW_ELEMENTS = 2048  # a reduction of no more is not split among threads
_MOST_PARTIAL_ELEMENTS = 4096


def statements_of_total(whole: Statement, ufunc: np.ufunc) -> list[Statement]:
    if keeps_its_order(ufunc, whole.value.dtype):
        whole.is_scalar = len(whole.sizes) - 1 in whole.reduced
        return _safe_when_empty(whole, ufunc)
    whole.value = _bools_if_counted(whole, ufunc)
    return [each for part in _in_chunks(whole) for each in _safe_when_empty(part, ufunc)]


def _bools_if_counted(total: Statement, ufunc: np.ufunc) -> Expr:
    """A sum of bools along the last loops takes them as they are."""
    value, count = total.value, len(total.sizes)
    is_last = total.reduced and total.reduced == set(range(count - len(total.reduced), count))
    is_long = not at_most(product_of(total.sizes[loop] for loop in total.reduced), SHORT_AXIS)
    if (
        is_last
        and is_long
        and ufunc is np.add
        and value.dtype.kind in "iu"
        and isinstance(value, Apply)
    ):
        is_count = isinstance(value.op, Cast) and value.operands[0].dtype.kind == "b"
        return value.operands[0] if is_count else value
    return value


def _in_chunks(whole: Statement) -> list[Statement]:
    """If its first loop is reduced, each chunk gets a total of its own, and these are combined."""
    result: Scalar | Array = whole.target.array.type
    is_small = at_most(whole.elements, _FEW_ELEMENTS)
    fits = at_most(product_of(result.shape), _MOST_PARTIAL_ELEMENTS)
    if 0 not in whole.reduced or most_chunks() == 1 or is_small or not fits:
        return [whole]
    count = symbol(least=1)
    kept = sorted(loop for loop in whole.target.loops if loop is not None)
    sizes = tuple(whole.sizes[loop] for loop in kept)
    row = product_of(sizes) + 64 // result.dtype.itemsize  # no two threads write one cache line
    shape = (most_chunks(), *sizes)
    totals = Value(Array(result.dtype, shape, (row, *dense_strides(sizes))))
    part = Statement(whole.sizes, Access(totals, (CHUNK, *kept)), whole.value, whole.location)
    part.op, part.reduced, part.creates = whole.op, whole.reduced, [totals]
    part.chunk_count, part.keeps_losses = as_symbol(count), whole.keeps_losses
    loops = tuple(None if loop is None else 1 + kept.index(loop) for loop in whole.target.loops)
    total = Read(result.dtype, len(shape), Access(totals, tuple(range(len(shape)))))
    final = Statement((count, *sizes), whole.target._replace(loops=loops), total, whole.location)
    final.op, final.reduced, final.creates = whole.op, frozenset([0]), whole.creates
    final.combines_chunks, final.is_scalar = True, not sizes
    return [part, final]


def _safe_when_empty(statement: Statement, ufunc: np.ufunc) -> list[Statement]:
    """Totals in memory start with their first term. If there may be none, they are filled first."""
    if all(at_most(1, statement.sizes[loop]) for loop in statement.totals_in_memory):
        return [statement]
    array = statement.target.array
    dtype = array.type.dtype
    identity = Node(Constant(np.asarray(identity_of(ufunc, dtype)).astype(dtype)[()]), [])
    sizes, loops = loops_over(array.type.shape, memory_order(array.type))
    value = Uniform(dtype, 0, Value(Scalar(dtype), identity))
    fill = Statement(sizes, Access(array, loops), value, statement.location, creates=[array])
    statement.creates = []
    return [fill, statement]
