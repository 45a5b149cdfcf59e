"""Rules that put a specialised program in the terms that kernels are made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.builder import Builder, constant_of
from dy2st_ops.ir import Value
from dy2st_ops.layouts import broadcast_axes, dense_strides, is_dense_in
from dy2st_ops.library.elementwise import Cast, Copy, Promote, ReusingUfunc, Select, Ufunc
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.library.indexing import Nonzero
from dy2st_ops.library.memory import Empty
from dy2st_ops.library.numbers import Constant
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.stretching import Expand, ReduceAs, Tile, padded
from dy2st_ops.library.views import BroadcastTo, Reshape, Slice, Transpose, shape_from
from dy2st_ops.op import Op
from dy2st_ops.sizes import Shape, at_most, differ, minimum
from dy2st_ops.types import Array, Strides
from dy2st_runtime.native.own_ops import CompareMagnitude, ListTrue, SumOfProducts
from dy2st_runtime.native.support.lapack import lapack_loop
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.identities import IDENTITIES, Rewritten, Rule

_LARGE_BYTES, _SHORTEST_ROW, _LONGEST_ROW = 2**21, 256, 4096


def laid_out(array: Value, strides: Strides | None = None) -> Value:
    """Choose the strides of an array that has just been made: C's, unless others are given."""
    array.type = replace(array.type, strides=strides or dense_strides(array.type.shape))
    return array


def _sized(builder: Builder, op: Op, operands: Sequence[Value], shape: Shape) -> Value:
    return builder.one(op, *operands, *map(builder.size, shape))


def _result_shape(op: Op, operands: Sequence[Value]) -> Shape:
    result: Any = op.infer(*(operand.type for operand in operands))
    shape: Shape = result.shape
    return shape


def share_constant_array(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """Native code keeps one array for a constant, so all else gets a copy, which mostly fuses."""
    if isinstance(op, Constant) and isinstance(op.value, np.ndarray):
        return builder.emit(Copy("C"), builder.constant(np.array(op.value, order="C")))
    return None


def plain_in_the_usual_order(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """Mostly, the temporary's order is the one that the result would have anyway."""
    if not isinstance(op, ReusingUfunc):
        return None
    plain, types = Ufunc(op.ufunc), [operand.type for operand in operands]
    result: Any = op.infer(*types)[0]
    strides = op.layout(result, types)
    is_usual = None not in strides and strides == plain.layout(result, types)
    return builder.emit(plain, *operands) if is_usual else None


def list_into_a_buffer(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, Nonzero):
        return None
    buffer = _sized(builder, Empty(np.dtype(np.int64)), [], operands[0].type.shape)
    count = builder.one(ListTrue(), buffer, *operands)
    found = builder.one(Slice(0), buffer, builder.constant(0), count, builder.constant(1))
    return builder.emit(Copy("C"), found)


def reduce_without_reshaping(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """A total is the same in any shape, and in that of its sources it can share their loops."""
    if not isinstance(op, Reduce) or op.keepdims or len(op.axes) != operands[0].type.ndim:
        return None
    terms = operands[0].node
    if terms is None or not isinstance(terms.op, Ufunc) or builder.nodes[-1:] != [terms]:
        return None
    reshapes = [x.node for x in terms.operands if x.node and isinstance(x.op, Reshape)]
    sources = [reshape.operands[0] for reshape in reshapes]
    is_view = all(is_dense_in(source.type) for source in sources)
    shapes = {(r.operands[0].type.shape, r.result.type.shape) for r in reshapes}
    if (
        len(sources) < len(terms.operands)
        or len(shapes) > 1
        or not is_view
        or not sources[0].type.ndim
    ):
        return None
    whole = builder.emit(terms.op, *sources)[terms.results.index(operands[0])]
    return builder.emit(Reduce(op.ufunc, tuple(range(whole.type.ndim)), False), whole)


def expand_by_a_view(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, Expand):
        return None
    shape = _result_shape(op, operands)
    return builder.emit(Copy("C"), _sized(builder, BroadcastTo(), operands[:1], shape))


def promote_before_broadcasting(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, Promote) or not broadcast_axes(operands[0].type):
        return None
    core, shape = operands[0], operands[0].type.shape
    for axis in broadcast_axes(core.type):
        core = _sized(builder, Slice(axis), [core], (0, minimum(shape[axis], 1), 1))
    cast = Cast(op.dtype)
    is_order_known = None not in cast.layout(core.type, [core.type])
    converted = builder.one(cast if is_order_known else op, core)
    return [_sized(builder, BroadcastTo(), [converted], shape)]


def tile_by_a_view(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """Each axis gets a new one before it, along which it is broadcast."""
    if not isinstance(op, Tile):
        return None
    x, shape = operands[0], _result_shape(op, operands)
    repeats = padded(shape_from([repeat.type for repeat in operands[1:]]), len(shape))
    own_axes = [*[None] * (len(shape) - x.type.ndim), *range(x.type.ndim)]
    spread = builder.one(Transpose(tuple(a for axis in own_axes for a in (None, axis))), x)
    pairs = zip(repeats, padded(x.type.shape, len(shape)), strict=True)
    repeated = _sized(builder, BroadcastTo(), [spread], tuple(s for pair in pairs for s in pair))
    return [_sized(builder, Reshape(), [builder.one(Copy("C"), repeated)], shape)]


def reduce_known_axes(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, ReduceAs):
        return None
    x, shape = operands[0], _result_shape(op, operands)
    pairs = list(zip(x.type.shape, padded(shape, x.type.ndim), strict=True))
    if not all(wanted in (1, size) or differ(wanted, 1) for size, wanted in pairs):
        return None
    axes = tuple(axis for axis, (size, wanted) in enumerate(pairs) if wanted == 1 and size != 1)
    total = builder.one(Reduce(np.add, axes, True), x) if axes else x
    return [_sized(builder, Reshape(), [builder.one(Copy("C"), total)], shape)]


def sum_of_products(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """A product with one column has nothing to keep in registers, and so it fuses instead.
    So does one of integers, for which there is no other kernel."""
    if not isinstance(op, Matmul):
        return None
    left, right = operands
    wanted = op.infer(left.type, right.type)
    wanted = replace(wanted, strides=op.layout(wanted, [left.type, right.type]))
    *batch, inner, column = range(right.type.ndim)
    if None in wanted.known_strides:
        return None
    if wanted.shape[-1] == 1 and wanted.dtype in (np.float32, np.float64):
        row = builder.one(Transpose((*batch, column, inner)), right)
        products = _terms(builder, left, row)
        total = builder.one(SumOfProducts(np.add, (wanted.ndim - 1,), True), products)
    elif wanted.dtype.kind in "iu" or _is_row_by_large_matrix(left.type, right.type):
        terms = builder.one(Transpose((*range(left.type.ndim), None)), left)
        factors = builder.one(Transpose((*batch, None, inner, column)), right)
        products = _terms(builder, terms, factors)
        total = builder.one(Reduce(np.add, (wanted.ndim - 1,), False), products)
    else:
        return None
    return [laid_out(total, wanted.strides)]


def _is_row_by_large_matrix(left: Array, right: Array) -> bool:
    """Its time goes into reading the matrix, so it gains by sharing a pass with other work."""
    is_plain = right.ndim == 2 and right.dtype in (np.float32, np.float64) and is_dense_in(right)
    if not is_plain or left.shape[:-1] != (1,):
        return False
    if not at_most(_SHORTEST_ROW, right.shape[1]) or not at_most(right.shape[1], _LONGEST_ROW):
        return False
    return at_most(_LARGE_BYTES, right.size * right.dtype.itemsize)


def _terms(builder: Builder, left: Value, right: Value) -> Value:
    products = builder.one(Ufunc(np.multiply), left, right)
    return laid_out(products) if None in products.type.known_strides else products


def root_for_a_power_of_a_half(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """A recent NumPy takes the root if that is the one exponent, which shows at -inf and -0."""
    if op != Ufunc(np.power) or operands[0].type.dtype not in (np.float32, np.float64):
        return None
    base, exponent = operands
    takes_root = np.signbit(np.power(np.array([-0.0, -0.0]), 0.5)).all()
    if not takes_root or exponent.type.shape:
        return None
    is_half = builder.one(Ufunc(np.equal), exponent, builder.constant(base.type.dtype.type(0.5)))
    known = constant_of(is_half)
    if known is not None:
        return builder.emit(Ufunc(np.sqrt), base) if known else None
    cases = builder.one(Ufunc(np.sqrt), base), builder.one(op, base, exponent)
    return builder.emit(Select(), is_half, *cases)


def power_by_products(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """Up to three roundings stay within 4 ULP, and no step overflows unless the result does."""
    if op != Ufunc(np.power) or operands[0].type.dtype.kind == "c":
        return None
    base, exponent = operands[0], constant_of(operands[1])
    dtype = base.type.dtype

    def of(ufunc: np.ufunc, *arguments: Value) -> Value:
        return builder.one(Ufunc(ufunc), *arguments)

    if exponent == 2:
        return [of(np.square, base)]
    if exponent in (3, 4) and dtype != np.float16:
        square = of(np.square, base)
        return [of(np.multiply, square, base if exponent == 3 else square)]
    if exponent not in (-2, -1.5, 1.5) or dtype not in (np.float32, np.float64):
        return None
    if exponent == -2:
        return [of(np.divide, of(np.reciprocal, base), base)]
    if exponent < 0:  # adding 0 turns -0 into 0
        base = of(np.reciprocal, of(np.add, base, builder.constant(dtype.type(0))))
    else:
        is_lowest = of(np.equal, base, builder.constant(dtype.type(-np.inf)))
        base = builder.one(Select(), is_lowest, builder.constant(dtype.type(np.inf)), base)
    return [of(np.multiply, base, of(np.sqrt, base))]


def compare_without_a_root(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, Ufunc) or op.ufunc not in CompareMagnitude.COMPARISONS:
        return None
    magnitude, limit = operands
    is_plain = magnitude.op == Ufunc(np.absolute) and not limit.type.shape
    if not is_plain or magnitude.node is None or magnitude.node.operands[0].type.dtype.kind != "c":
        return None
    if not magnitude.type.shape:
        return None
    on_memory = (n for n in reversed(builder.nodes) if n.region or any(map(is_memory, n.operands)))
    is_unchanged = next(on_memory, None) is magnitude.node
    return (
        builder.emit(CompareMagnitude(op.ufunc), *magnitude.node.operands, limit)
        if is_unchanged
        else None
    )


def reduce_halves_as_singles(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    if not isinstance(op, Reduce) or operands[0].type.dtype != np.float16:
        return None
    if op.ufunc not in (np.maximum, np.minimum) and op.axes != tuple(range(operands[0].type.ndim)):
        return None  # along other axes, NumPy rounds each step to half precision
    total = builder.one(op, builder.one(Cast(np.dtype(np.float32)), *operands))
    return builder.emit(Cast(np.dtype(np.float16)), total)


def dense_host_results(builder: Builder, op: Op, operands: Sequence[Value]) -> Rewritten:
    """The call is made to keep this promise. With one axis, no memory order is lost by it."""
    if not isinstance(op, Host) or op.effect is not Effect.NONE:
        return None
    results = builder.emit(op, *operands)
    is_lapack = lapack_loop(op, [operand.type for operand in operands]) is not None
    for result in results:
        if isinstance(result.type, Array) and (result.type.ndim == 1 or is_lapack):
            laid_out(result)
    return results


LOWERINGS: tuple[Rule, ...] = (
    *IDENTITIES,
    share_constant_array,
    plain_in_the_usual_order,
    list_into_a_buffer,
    reduce_without_reshaping,
    expand_by_a_view,
    promote_before_broadcasting,
    tile_by_a_view,
    reduce_known_axes,
    sum_of_products,
    root_for_a_power_of_a_half,
    power_by_products,
    compare_without_a_root,
    reduce_halves_as_singles,
    dense_host_results,
)
