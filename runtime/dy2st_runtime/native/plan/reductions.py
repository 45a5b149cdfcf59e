"""The statements of a reduction, in the order of loops that suits its vectors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.library.reductions import Accumulate, Reduce
from dy2st_ops.sizes import Shape, at_most, product_of
from dy2st_ops.types import Array
from dy2st_runtime.native.kernels.accumulators import BLOCK_TRIPS
from dy2st_runtime.native.own_ops import SumOfProducts
from dy2st_runtime.native.plan.domains import loops_over, memory_order, proven_order
from dy2st_runtime.native.plan.expressions import Expressions, reads_in
from dy2st_runtime.native.plan.statements import (
    SHORT_AXIS,
    Access,
    Expr,
    Statement,
)
from dy2st_runtime.native.plan.totals import statements_of_total
from dy2st_runtime.native.plan.windows import Axes
from dy2st_runtime.passes.memory_order import keeps_its_order

_LONGEST_ROW_BYTES, _MOST_CACHED_BYTES = 256, 2**14
_MOST_PLAIN_PRODUCTS = 512


def statements_of_reduction(node: Node, expressions: Expressions) -> Iterator[Statement]:
    [x], result = node.operands, node.result
    op: Any = node.op
    order, for_registers = memory_order(x.type), None
    if isinstance(op, Reduce):
        axes, kept = op.axes, op.result_axes(x.type.ndim)
        for_registers = _order_for_registers(x.type, order, op)
    else:
        axes, order = (op.axis,), [*(a for a in order if a != op.axis), op.axis]
        kept = tuple(a for a in range(x.type.ndim) if isinstance(op, Accumulate) or a != op.axis)
    sizes, loops = loops_over(x.type.shape, for_registers or order)
    reduced = frozenset(loop for axis in axes if (loop := loops[axis]) is not None)
    if not for_registers:
        yield from _copies_for(node, expressions, sizes, loops, reduced)
    target = Access(result, tuple(None if axis is None else loops[axis] for axis in kept))
    whole = Statement(sizes, target, expressions.of(x, loops), node.location, op, reduced, [result])
    is_short_product = isinstance(op, SumOfProducts) and at_most(
        x.type.shape[-1], _MOST_PLAIN_PRODUCTS
    )
    whole.adds_plainly = bool(for_registers) or is_short_product
    whole.keeps_losses = _needs_losses_kept(whole, x.type)
    yield from statements_of_total(whole, op.ufunc) if isinstance(op, Reduce) else [whole]


def _needs_losses_kept(total: Statement, x: Array) -> bool:
    """NumPy adds one by one only where an axis that is kept is faster, and has several elements."""
    is_a_sum = isinstance(total.op, Reduce) and total.op.ufunc is np.add and x.dtype.kind in "fc"
    loops = total.totals_in_memory
    if not is_a_sum or at_most(product_of(total.sizes[loop] for loop in loops), BLOCK_TRIPS):
        return False
    faster = total.sizes[loops[-1] + 1 : total.register_depth]
    return proven_order(x) is None or not any(at_most(2, size) for size in faster)


def _order_for_registers(x: Array, order: list[int], op: Reduce) -> list[int] | None:
    """A short last axis moves outside the reduced ones, so that its totals need no memory."""
    *outer, last = [axis for axis in order if x.shape[axis] != 1] or [0]
    reduced = [axis for axis in outer if axis in op.axes]
    if not reduced or last in op.axes or keeps_its_order(op.ufunc, x.dtype):
        return None
    row, terms = x.shape[last] * x.dtype.itemsize, product_of(x.shape[axis] for axis in reduced)
    is_short = at_most(4, x.shape[last]) and at_most(row, _LONGEST_ROW_BYTES)
    if proven_order(x) is None or not is_short or not at_most(terms * row, _MOST_CACHED_BYTES):
        return None
    return [*(axis for axis in order if axis not in reduced), *reduced]


def _copies_for(
    node: Node, expressions: Expressions, sizes: Shape, loops: Axes, reduced: frozenset[int]
) -> Iterator[Statement]:
    value = expressions.of(node.operands[0], loops)
    tables = _tables_to_turn(value, sizes, reduced) if isinstance(node.op, Reduce) else []
    if not tables:
        yield from expressions.packings(value, sizes, node)
        return
    expressions.forget()
    yield from (expressions.set_aside(table, node, fastest=len(sizes) - 2) for table in tables)


def _tables_to_turn(value: Expr, sizes: Shape, reduced: frozenset[int]) -> list[Access]:
    """Between many points and a few centres, vectors are better laid across the centres than
    along a short last axis. Gives the arrays that must then be read transposed."""
    last = len(sizes) - 1
    if last < 2 or reduced != {last}:
        return []
    if not at_most(sizes[last], SHORT_AXIS) or at_most(sizes[last - 1], 3):
        return []
    across = [read for read in reads_in(value) if last - 1 in read.loops]
    return across if all(0 not in read.loops and not read.indices for read in across) else []
