"""Reductions by a ufunc, running totals, and the positions of extremes."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import (
    as_dtype,
    as_numeric,
    as_operand,
    cast_for_assignment,
    converted,
    promoted,
)
from dy2st.numpy_api.functions.arguments import (
    ABSENT,
    array_function,
    array_method,
    axes_from_tuple,
    axis_from,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    choice,
    delivered,
    filled,
    flattened,
    new_array,
    reshaped,
)
from dy2st.numpy_api.numbers import to_int
from dy2st.numpy_api.overlap import check_apart
from dy2st.numpy_api.registry import implements, named
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    TracedArray,
    apply,
    class_of,
    from_size,
    require,
)
from dy2st.numpy_api.ufuncs import call_ufunc
from dy2st_ops.library.elementwise import Cast, loop_dtypes
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.library.views import shape_stretches_to, spliced
from dy2st_ops.sizes import Shape, Size, product_of
from dy2st_ops.types import DType

_BOOL = np.dtype(np.bool_)
_INT64 = np.dtype(np.int64)


def reduced_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    if not ndim and axis is not None and not isinstance(axis, tuple):
        axis_from(axis, 1)  # a single value lets itself be reduced along axis 0
        return ()
    return tuple(sorted(axes_from_tuple(axis, ndim)))


def reduced_shape(shape: Shape, axes: tuple[int, ...], keepdims: Any) -> Shape:
    if keepdims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def count_along(x: Any, axes: tuple[int, ...]) -> Size:
    return product_of(sizes(x)[axis] for axis in axes)


@functools.cache
def reduction_dtype(ufunc: np.ufunc, operand: DType, requested: DType | None) -> DType:
    # An empty axis beside the reduced one keeps NumPy from computing anything.
    return as_dtype(ufunc.reduce(np.empty((1, 0), operand), dtype=requested).dtype.str)


def in_reduction_dtype(ufunc: np.ufunc, x: Any, requested: Any) -> Any:
    if requested is not None:
        requested = as_dtype(requested)
        x = promoted(x, requested)
    return promoted(x, reduction_dtype(ufunc, x.dtype, requested))


def reduce_with(
    ufunc: np.ufunc,
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = ABSENT,
    where: ArrayLike = True,
) -> Any:
    """`ufunc.reduce`, for a ufunc whose operands may come in any order."""
    if initial is None and ufunc.identity is not None:
        raise Unsupported("`initial=None` sets the identity aside", "leave it out")
    if not issubclass(class_of(keepdims), int | np.integer):
        raise Unsupported("`keepdims=` is not a Python bool", "convert it with `bool`")
    initial = None if initial is ABSENT else initial
    source = as_operand(a)
    axes = reduced_axes(axis, source.ndim)
    x = in_reduction_dtype(ufunc, source, _requested(ufunc, source, dtype, out))
    dtype = x.dtype
    if isinstance(out, TracedArray) and not _holds_partial_results(out.dtype, dtype):
        raise Unsupported("`out=` cannot hold what is reduced", "assign the result to it")
    if initial is not None:
        if as_numeric(initial).ndim:
            raise Unsupported("`initial=` is an array")
        initial = cast_for_assignment(initial, dtype)
    if where is not True:
        x = choice(checked_mask(where, x), x, _neutral(ufunc, initial, dtype), dtype)

    if initial is not None and ufunc.identity is None and from_size(count_along(x, axes)) == 0:
        result = new_array(reduced_shape(sizes(x), axes, keepdims), dtype)
        return delivered(as_operand(filled(result, initial)), out, "unsafe")
    if not axes and initial is None and ufunc.identity is not None and dtype.kind in "fc":
        initial = _neutral(ufunc, None, dtype)  # NumPy still starts from it, and 0.0 + -0.0 is 0.0
    copy = Cast(dtype)  # in the order of a ufunc's result
    result = apply(Reduce(ufunc, axes, bool(keepdims)) if axes else copy, x) if x.ndim else x
    result = result if initial is None else call_ufunc(ufunc, initial, result)
    return delivered(result, out, "unsafe")


def _requested(ufunc: np.ufunc, x: Any, dtype: Any, out: Any) -> Any:
    """Without a `dtype`, NumPy works in one that also holds what `out` does."""
    if dtype is not None or not isinstance(out, TracedArray):
        return dtype
    return loop_dtypes(ufunc, (out.dtype, x.dtype))[-1]


def _holds_partial_results(out: DType, working: DType) -> bool:
    """NumPy keeps them in `out`, as often as its buffers make it. Rounding them is harmless."""
    return np.can_cast(working, out, "same_kind" if out.kind in "fc" else "safe")


def checked_mask(where: ArrayLike, x: Any) -> Any:
    mask = as_operand(where)
    if mask.dtype != bool or mask.ndim > x.ndim:
        raise Unsupported("`where=` is not a boolean mask of the array")
    for requirement in shape_stretches_to(sizes(mask), sizes(x)):
        require(requirement)
    return mask


def _neutral(ufunc: np.ufunc, initial: Any, dtype: DType) -> Any:
    """What stands in for an element that is left out. An extremum may count `initial` again."""
    if ufunc.identity is not None:
        return ufunc.reduce(np.empty(0, dtype), dtype=dtype)
    if initial is None:
        raise ValueError(f"reduction operation '{ufunc.__name__}' does not have an identity")
    return initial


def _extremum(
    ufunc: np.ufunc,
    a: ArrayLike,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    return reduce_with(ufunc, a, axis, None, out, keepdims, initial, where)


def _quantifier(
    ufunc: np.ufunc,
    a: ArrayLike,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: ArrayLike = True,
) -> Any:
    return reduce_with(ufunc, a, axis, _BOOL, out, keepdims, where=where)


def _quantifier_method(
    ufunc: np.ufunc,
    a: ArrayLike,
    /,
    axis: Any = None,
    *,
    out: Any = None,
    keepdims: Any = False,
    where: ArrayLike = True,
) -> Any:
    """Before NumPy 2.6, a `dtype` stands behind `axis`."""
    return _quantifier(ufunc, a, axis, out, keepdims, where=where)


array_method("sum", np.sum)(functools.partial(reduce_with, np.add))
array_method("prod", np.prod)(functools.partial(reduce_with, np.multiply))
array_method("max", np.max, np.amax)(functools.partial(_extremum, np.maximum))
array_method("min", np.min, np.amin)(functools.partial(_extremum, np.minimum))
implements(np.nanmax)(functools.partial(_extremum, np.fmax))
implements(np.nanmin)(functools.partial(_extremum, np.fmin))
array_function(np.any)(functools.partial(_quantifier, np.logical_or))
array_function(np.all)(functools.partial(_quantifier, np.logical_and))
array_method("any")(functools.partial(_quantifier_method, np.logical_or))
array_method("all")(functools.partial(_quantifier_method, np.logical_and))


@implements(np.ptp)
def ptp(a: ArrayLike, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    x = as_operand(a)
    check_apart(out, x)  # NumPy puts the maximum there first
    high, low = (reduce_with(end, x, axis, keepdims=keepdims) for end in (np.maximum, np.minimum))
    return delivered(call_ufunc(np.subtract, high, low), out)


@implements(np.count_nonzero)
def count_nonzero(a: ArrayLike, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = reduce_with(np.add, converted(a, _BOOL), axis, _INT64, keepdims=keepdims)
    return count if releases.COUNTS_ARE_SCALARS or axis is not None or keepdims else to_int(count)


def position_of_extreme(
    largest: bool, a: ArrayLike, axis: IntLike = None, out: Any = None, *, keepdims: Any = False
) -> Any:
    x = as_operand(a)
    if axis is None or not x.ndim:
        searched, kept = flattened(x), (1,) * x.ndim
        axis = 0 if axis is None else axis_from(axis, 1)
    else:
        axis = axis_from(axis, x.ndim)
        searched, kept = x, spliced(sizes(x), axis, 1)
    check_apart(out, x)
    positions = apply(ArgReduce(largest, axis), searched)
    return delivered(reshaped(positions, kept) if keepdims else positions, out)


array_method("argmax", np.argmax)(functools.partial(position_of_extreme, True))
array_method("argmin", np.argmin)(functools.partial(position_of_extreme, False))


def accumulate_with(
    ufunc: np.ufunc, a: ArrayLike, axis: IntLike = None, dtype: Any = None, out: Any = None
) -> Any:
    x = as_operand(a)
    if axis is None or not x.ndim:
        x = flattened(x)
    axis = 0 if axis is None else axis_from(axis, x.ndim)
    x = in_reduction_dtype(ufunc, x, _requested(ufunc, x, dtype, out))
    return delivered(apply(Accumulate(ufunc, axis), x), out, "unsafe")


array_method("cumsum", np.cumsum)(functools.partial(accumulate_with, np.add))
array_method("cumprod", np.cumprod)(functools.partial(accumulate_with, np.multiply))


def _cumulative(
    ufunc: np.ufunc,
    x: ArrayLike,
    /,
    *,
    axis: IntLike = None,
    dtype: Any = None,
    include_initial: Any = False,
) -> Any:
    if axis is None and as_operand(x).ndim > 1:
        raise ValueError("For arrays which have more than one dimension `axis` is required.")
    totals = accumulate_with(ufunc, x, axis, dtype)
    if not include_initial:
        return totals
    axis = 0 if axis is None else axis_from(axis, totals.ndim)
    initial = np.full_like(totals, ufunc.identity, shape=spliced(totals.shape, axis, 1))
    return np.concatenate([initial, totals], axis)


implements(*named(np, "cumulative_sum"))(functools.partial(_cumulative, np.add))
implements(*named(np, "cumulative_prod"))(functools.partial(_cumulative, np.multiply))
