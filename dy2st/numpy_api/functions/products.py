"""Products of vectors, matrices and tensors, as matrix products or as sums of products."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, as_operand, cast, converted, promoted
from dy2st.numpy_api.functions.arguments import (
    array_method,
    axes_from,
    is_sequence,
    items_of,
    refuse_narrow,
    require_equal_shapes,
    sizes,
)
from dy2st.numpy_api.functions.blocks import (
    along,
    arranged_by,
    delivered,
    flattened,
    is_contiguous,
    new_array,
    on_axis,
    reshaped,
    with_rank,
)
from dy2st.numpy_api.functions.shapes import expand_dims, joint_shape, matrix_transpose, moveaxis
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.registry import implements, named
from dy2st.numpy_api.traced import ArrayLike, IntLike, TracedArray, apply, check, require
from dy2st.numpy_api.ufuncs import all_of, call_ufunc, result_dtype
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import Index
from dy2st_ops.relations import equal
from dy2st_ops.sizes import product_of

_NOT_ALIGNED = "the shapes are not aligned"


def _promoted(
    a: ArrayLike, b: ArrayLike, dtype: Any = None, convert: Callable[..., Any] = promoted
) -> tuple[Any, Any]:
    """Both operands in one dtype. A product does not treat Python's numbers as weak."""
    left, right = as_operand(a), as_operand(b)
    dtype = result_dtype(left, right) if dtype is None else as_dtype(dtype)
    if not all(np.can_cast(x.dtype, dtype, "same_kind") for x in (left, right)):
        raise TypeError(f"an operand cannot be cast to {dtype}")
    return convert(left, dtype), convert(right, dtype)


def sum_of_products(left: Any, right: Any, axes: Sequence[int]) -> Any:
    """In the dtype that both operands have, though half precision is rounded only at the end."""
    dtype = left.dtype
    working = np.dtype(np.float32) if dtype == np.float16 else dtype
    products = call_ufunc(np.multiply, promoted(left, working), promoted(right, working))
    if not axes:
        return cast(products + 0 if dtype.kind in "fc" else products, dtype)  # which ends -0.0
    ufunc = np.logical_or if dtype.kind == "b" else np.add
    return finite_if_complex(cast(apply(Reduce(ufunc, tuple(axes), False), products), dtype))


def finite_if_complex(product: Any) -> Any:
    """Each routine of BLAS has its own way with an infinite part, and NumPy picks the routine."""
    if product.dtype.kind == "c":
        check(all_of(np.isfinite(product)), "BLAS may make NaN of a complex infinity")
    return product


@implements(np.matmul)
def matmul(a: ArrayLike, b: ArrayLike, /, out: Any = None, *, dtype: Any = None) -> Any:
    a, b = as_operand(a), as_operand(b)
    left, right = _promoted(a, b, dtype)
    if not (left.ndim and right.ndim):
        raise ValueError("matmul: an operand does not have enough dimensions")
    if left.ndim == right.ndim == 1:
        require_equal_shapes(sizes(left), sizes(right), _NOT_ALIGNED)
        return delivered(sum_of_products(left, right, [0]), out, "same_kind")
    columns = on_axis(right, 0, 2) if right.ndim == 1 else right
    product = apply(Matmul(), with_rank(left, 2), columns)
    if left.ndim == 1 or right.ndim == 1:
        product = apply(Index(product.ndim - (2 if left.ndim == 1 else 1)), product, 0)
    if not a.dtype == b.dtype == product.dtype:
        finite_if_complex(product)  # NumPy picks by the layout of its cast, which is not ours
    return delivered(product, out, "same_kind")


def _check_lone_factors(left: Any, right: Any) -> None:
    """NumPy scales by an operand of one element with BLAS, which skips a factor of zero."""
    for factor, array in ((left, right), (right, left)):
        if array.dtype.char in "fdFD" and factor.size == 1 and array.size > 1:
            is_harmless = all_of(factor != 0) | all_of(np.isfinite(array))
            check(is_harmless, "BLAS skips a factor of zero, and with it any NaN")


def _dotted(left: Any, right: Any) -> Any:
    """Unlike `matmul`, `dot` leaves even scalings and outer products to BLAS."""
    product = matmul(left, right)
    if not product.ndim:
        return product
    _check_lone_factors(left, right)
    return finite_if_complex(product)


def _contracted(left: Any, right: Any, left_axes: Sequence[int], right_axes: Sequence[int]) -> Any:
    """One matrix product, between the free axes of each operand and those that they share."""
    shared = tuple(sizes(left)[axis] for axis in left_axes)
    require_equal_shapes(shared, tuple(sizes(right)[axis] for axis in right_axes), _NOT_ALIGNED)
    row_axes = [axis for axis in range(left.ndim) if axis not in left_axes]
    column_axes = [axis for axis in range(right.ndim) if axis not in right_axes]
    rows = tuple(sizes(left)[axis] for axis in row_axes)
    columns = tuple(sizes(right)[axis] for axis in column_axes)
    left = transposed(left, [*row_axes, *left_axes])
    right = transposed(right, [*right_axes, *column_axes])
    if not rows and not columns:
        return sum_of_products(left, right, range(len(shared)))
    left = reshaped(left, (product_of(rows), product_of(shared)))
    right = reshaped(right, (product_of(sizes(right)[: len(shared)]), product_of(columns)))
    return reshaped(_dotted(left, right), rows + columns)


def _scaled(left: Any, right: Any) -> Any:
    """The product with a scalar, which NumPy leaves to BLAS for a vector or a matrix."""
    array = right if right.ndim else left
    if array.dtype.char not in "fdFD" or array.ndim not in (1, 2):
        return call_ufunc(np.multiply, left, right)
    _check_lone_factors(left, right)
    product = call_ufunc(np.multiply, left, right, order="C")
    return product + 0 if array.size > 1 else product  # BLAS adds it to zeros, which ends -0.0


@array_method("dot", np.dot)
def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    left, right = _promoted(a, b, convert=converted)
    if not (left.ndim and right.ndim):
        product = _scaled(left, right)
    elif left.ndim <= 2 and right.ndim <= 2:
        product = _dotted(left, right)
    else:
        releases.pass_on_deprecations(np.dot, *(np.ones([1] * x.ndim) for x in (left, right)))
        product = _contracted(left, right, [left.ndim - 1], [max(right.ndim - 2, 0)])
    if isinstance(out, TracedArray):
        check(is_contiguous(out), "output array is not acceptable")
    return as_operand(delivered(product, out))


@implements(np.inner)
def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    left, right = _promoted(a, b, convert=converted)
    if not (left.ndim and right.ndim):
        return _scaled(left, right)
    return _contracted(left, right, [left.ndim - 1], [right.ndim - 1])


def _conjugated(x: Any) -> Any:
    return np.conjugate(x) if x.dtype.kind == "c" else x


@implements(np.vdot)
def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    left, right = _promoted(a, b)
    if sizes(left) != sizes(right):  # else a reshape would only end their fusion
        left, right = flattened(left), flattened(right)
    require_equal_shapes(sizes(left), sizes(right), _NOT_ALIGNED)
    return sum_of_products(_conjugated(left), right, range(left.ndim))


@implements(np.vecdot)
def vecdot(
    a: ArrayLike, b: ArrayLike, /, out: Any = None, *, axis: IntLike = -1, dtype: Any = None
) -> Any:
    left, right = (moveaxis(x, axis, -1) for x in _promoted(a, b, dtype))
    require(equal(sizes(left)[-1], sizes(right)[-1], _NOT_ALIGNED))
    last = max(left.ndim, right.ndim) - 1
    result = sum_of_products(_conjugated(left), right, [last])
    if out is not None or last < 2:
        return delivered(result, out, "same_kind")
    return arranged_by([left[..., :1], right[..., :1]], result)


@implements(*named(np, "matvec"))
def matvec(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> Any:
    if as_operand(a).ndim < 2 or not as_operand(b).ndim:
        raise ValueError("matvec: an operand does not have enough dimensions")
    product = finite_if_complex(matmul(a, expand_dims(b, -1)))
    return delivered(product[..., 0], out, "same_kind")


@implements(*named(np, "vecmat"))
def vecmat(a: ArrayLike, b: ArrayLike, /, out: Any = None) -> Any:
    return matvec(matrix_transpose(b), _conjugated(as_operand(a)), out)


@implements(np.tensordot)
def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Any:
    left, right = _promoted(a, b)
    if not is_sequence(axes):
        refuse_narrow(axes)
        count = operator.index(axes)
        axes = range(-count, 0), range(count)
    left_axes, right_axes = map(items_of, axes)
    shared = axes_from(left_axes, left.ndim), axes_from(right_axes, right.ndim)
    return as_array(_contracted(left, right, *shared))


@implements(np.outer)
def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    return call_ufunc(np.multiply, on_axis(flattened(a), 0, 2), flattened(b), out=out)


@implements(np.linalg.matmul)
def standard_matmul(a: ArrayLike, b: ArrayLike, /) -> Any:
    return matmul(a, b)


@implements(np.linalg.vecdot)
def standard_vecdot(a: ArrayLike, b: ArrayLike, /, *, axis: IntLike = -1) -> Any:
    return vecdot(a, b, axis=axis)


@implements(np.linalg.tensordot)
def standard_tensordot(a: ArrayLike, b: ArrayLike, /, *, axes: Any = 2) -> Any:
    return tensordot(a, b, axes)


@implements(np.linalg.outer)
def outer_of_vectors(a: ArrayLike, b: ArrayLike, /) -> Any:
    if as_operand(a).ndim != 1 or as_operand(b).ndim != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return outer(a, b)


@implements(np.kron)
def kron(a: ArrayLike, b: ArrayLike) -> Any:
    left, right = _promoted(a, b)
    if not (left.ndim and right.ndim):
        return call_ufunc(np.multiply, left, right)
    ndim = max(left.ndim, right.ndim)
    left, right = with_rank(left, ndim), with_rank(right, ndim)
    blocks = transposed(left, [item for axis in range(ndim) for item in (axis, None)])
    within = transposed(right, [item for axis in range(ndim) for item in (None, axis)])
    return reshaped(blocks * within, tuple(map(operator.mul, sizes(left), sizes(right))))


@implements(np.cross)
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: IntLike = -1,
    axisb: IntLike = -1,
    axisc: IntLike = -1,
    axis: IntLike = None,
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    left, right = _promoted(a, b)
    left, right = moveaxis(left, axisa, -1), moveaxis(right, axisb, -1)
    for x in (left, right):
        if sizes(x)[-1] == 2:
            raise Unsupported("`cross` of two-component vectors, which NumPy deprecates")
        require(equal(sizes(x)[-1], 3, "the vectors of a cross product must have three components"))
    result = new_array((*joint_shape([sizes(left)[:-1], sizes(right)[:-1]]), 3), left.dtype)
    u, v = ([x[along(x.ndim - 1, i)] for i in range(3)] for x in (left, right))
    for i in range(3):
        result[along(result.ndim - 1, i)] = u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2]
    return moveaxis(result, -1, axisc)


@implements(np.linalg.cross)
def cross_along(a: ArrayLike, b: ArrayLike, /, *, axis: IntLike = -1) -> Any:
    return cross(a, b, axis=axis)
