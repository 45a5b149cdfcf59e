"""`numpy.linalg`: inverses, solutions and decompositions, all by LAPACK through NumPy."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.unsized import leave_to_numpy
from dy2st.numpy_api.host import host
from dy2st.numpy_api.probing import Sampled, delegate, operand, result_types, shape_of
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, IntLike, require
from dy2st_ops.library.elementwise import broadcast_shapes
from dy2st_ops.library.host import Effect, Unknown
from dy2st_ops.relations import equal
from dy2st_ops.sizes import Shape, Size, minimum


def _matrices(a: ArrayLike) -> tuple[Any, Shape, Size, Size]:
    """A stack of matrices, the shape of the stack, and the rows and columns of each."""
    a = as_array(a)
    if a.ndim < 2:
        raise np.linalg.LinAlgError("Array must be at least two-dimensional")
    *stack, rows, columns = shape_of(a)
    return a, tuple(stack), rows, columns


def _squares(a: ArrayLike) -> tuple[Any, Shape, Size]:
    a, stack, rows, columns = _matrices(a)
    square = equal(rows, columns, "Last 2 dimensions of the array must be square")
    require(replace(square, error=np.linalg.LinAlgError))
    return a, stack, rows


@implements(np.linalg.inv)
def inv(a: ArrayLike) -> Any:
    a, _, _ = _squares(a)
    return delegate(np.linalg.inv, a, shapes=[shape_of(a)])


@implements(np.linalg.cholesky)
def cholesky(a: ArrayLike, /, *, upper: Any = False) -> Any:
    a, _, _ = _squares(a)
    return delegate(np.linalg.cholesky, a, upper=upper, shapes=[shape_of(a)])


@implements(np.linalg.det)
def det(a: ArrayLike) -> Any:
    a, stack, _ = _squares(a)
    return delegate(np.linalg.det, a, shapes=[stack])


@implements(np.linalg.slogdet)
def slogdet(a: ArrayLike) -> Any:
    a, stack, _ = _squares(a)
    return delegate(np.linalg.slogdet, a, shapes=[stack, stack])


@implements(np.linalg.solve)
def solve(a: ArrayLike, b: ArrayLike) -> Any:
    a, stack, _ = _squares(a)
    b = as_array(b)
    right = shape_of(b)
    shape = broadcast_shapes(stack, right[:-2]) + right[-2:]
    return delegate(np.linalg.solve, a, b, shapes=[shape])


@implements(np.linalg.lstsq)
def lstsq(a: ArrayLike, b: ArrayLike, rcond: Any = None) -> Any:
    a, _, rows, columns = _matrices(a)
    b = as_array(b)
    # The residuals are empty unless the system is overdetermined and of full rank.
    shapes = [(columns, *shape_of(b)[1:]), (Unknown(0),), (), (minimum(rows, columns),)]
    return delegate(np.linalg.lstsq, a, b, rcond, shapes=shapes)


@implements(np.linalg.pinv)
def pinv(a: ArrayLike, rcond: Any = None, hermitian: Any = False, **tolerance: Any) -> Any:
    a, stack, rows, columns = _matrices(a)
    shapes = [(*stack, columns, rows)]
    return delegate(np.linalg.pinv, a, operand(rcond), hermitian, **tolerance, shapes=shapes)


@implements(np.linalg.matrix_power)
def matrix_power(a: ArrayLike, n: IntLike) -> Any:
    a, _, _ = _squares(a)
    # The first power is the matrix itself.
    effect = Effect.NONE if type(n) is int and n != 1 else Effect.SHARES
    return delegate(np.linalg.matrix_power, a, n, shapes=[shape_of(a)], effect=effect)


@implements(np.linalg.matrix_rank)
def matrix_rank(A: ArrayLike, tol: Any = None, hermitian: Any = False, *, rtol: Any = None) -> Any:
    a = as_array(A)
    shapes = [shape_of(a)[:-2]]
    return delegate(np.linalg.matrix_rank, a, operand(tol), hermitian, rtol=rtol, shapes=shapes)


@implements(np.linalg.cond)
def cond(x: ArrayLike, p: Any = None) -> Any:
    x, stack, _, _ = _matrices(x)
    return delegate(np.linalg.cond, x, p, shapes=[stack])


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    arrays = [as_array(array) for array in arrays]
    if len(arrays) < 3:
        first, second = arrays
        return np.dot(first, second)
    shape = shape_of(arrays[0])[:-1] + shape_of(arrays[-1])[1:]
    return delegate(np.linalg.multi_dot, arrays, shapes=[shape])


@implements(np.linalg.svd)
def svd(
    a: ArrayLike, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False
) -> Any:
    a, stack, rows, columns = _matrices(a)
    full_matrices, compute_uv = bool(full_matrices), bool(compute_uv)
    rank = minimum(rows, columns)
    left = (*stack, rows, rows if full_matrices else rank)
    right = (*stack, columns if full_matrices else rank, columns)
    shapes = [left, (*stack, rank), right] if compute_uv else [(*stack, rank)]
    return delegate(np.linalg.svd, a, full_matrices, compute_uv, hermitian, shapes=shapes)


@implements(np.linalg.svdvals)
def svdvals(x: ArrayLike, /) -> Any:
    return svd(x, compute_uv=False)


@implements(np.linalg.qr)
def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    a, stack, rows, columns = _matrices(a)
    rank = minimum(rows, columns)
    shapes = {
        "reduced": [(*stack, rows, rank), (*stack, rank, columns)],
        "complete": [(*stack, rows, rows), (*stack, rows, columns)],
        "r": [(*stack, rank, columns)],
        "raw": [(*stack, columns, rows), (*stack, rank)],
    }
    return delegate(np.linalg.qr, a, mode, shapes=shapes.get(mode, []))


@implements(np.linalg.eigh)
def eigh(a: ArrayLike, UPLO: str = "L") -> Any:
    a, stack, size = _squares(a)
    return delegate(np.linalg.eigh, a, UPLO, shapes=[(*stack, size), shape_of(a)])


@implements(np.linalg.eigvalsh)
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Any:
    a, stack, size = _squares(a)
    return delegate(np.linalg.eigvalsh, a, UPLO, shapes=[(*stack, size)])


@implements(np.linalg.eig)
def eig(a: ArrayLike) -> Any:
    a, stack, size = _squares(a)
    return _real_or_complex(np.linalg.eig, a, [(*stack, size), shape_of(a)])


@implements(np.linalg.eigvals)
def eigvals(a: ArrayLike) -> Any:
    a, stack, size = _squares(a)
    return _real_or_complex(np.linalg.eigvals, a, [(*stack, size)])


def _real_or_complex(function: Any, a: Any, shapes: list[Shape]) -> Any:
    """The data decide whether a real matrix has real eigenvalues, so the capture forks."""
    if a.dtype.kind == "c":
        return delegate(function, a, shapes=shapes)
    result = host(function, [a], returns=object)
    values = result
    if len(shapes) > 1:
        values = host(operator.getitem, [result, 0], returns=object, effect=Effect.SHARES)
    if host(np.iscomplexobj, [values], returns=bool):
        a = Sampled(a, np.ones((1,) * a.ndim, np.complex64 if a.dtype == np.float32 else complex))
    unpack = tuple if len(shapes) > 1 else np.asarray
    returns = result_types(function, [a], {}, shapes)
    return host(unpack, [result], returns=returns, effect=Effect.SHARES)


leave_to_numpy(np.linalg.tensorinv, np.linalg.tensorsolve)
