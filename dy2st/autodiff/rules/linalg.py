"""`numpy.linalg`. A function that reads one triangle of a matrix gives the other no gradient."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.rules.registry import gradient_of, only_real
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.functions.ranges import arange


def _is_diagonal(square: Any) -> Any:
    positions = arange(square.shape[-1])
    return positions[:, None] == positions


def _per_matrix(x: Any) -> Any:
    return x[..., None, None] if x.ndim else x


def _folded(grad: Any, upper: bool) -> Any:
    """The gradient of a symmetric matrix, as that of the triangle which stands for it."""
    both = np.where(_is_diagonal(grad), grad, grad + grad.mT)
    return np.triu(both) if upper else np.tril(both)


def _over_gaps(x: Any, values: Any) -> Any:
    """`x[i, j] / (values[j] - values[i])`, and 0 on the diagonal."""
    gaps = values[..., None, :] - values[..., :, None]
    return x / np.where(_is_diagonal(x), np.inf, gaps)


@gradient_of(np.linalg.inv)
def inv(grad: Any, inverse: Any, a: Any) -> Sequence[Any]:
    return [-(inverse.mT @ grad @ inverse.mT)]


@gradient_of(np.linalg.solve)
def solve(grad: Any, x: Any, a: Any, b: Any) -> Sequence[Any]:
    if b.ndim == 1:
        by_a, by_b = solve(grad[..., None], x[..., None], a, b[:, None])
        return by_a, by_b[..., 0]
    by_b = np.linalg.solve(a.mT, grad)
    return -(by_b @ x.mT), by_b


@gradient_of(np.linalg.det)
def det(grad: Any, determinant: Any, a: Any) -> Sequence[Any]:
    return [_per_matrix(grad * determinant) * np.linalg.inv(a).mT]


@gradient_of(np.linalg.slogdet)
def slogdet(grads: Any, results: Any, a: Any) -> Sequence[Any]:
    only_real(a)
    return [0 if grads[1] is None else _per_matrix(grads[1]) * np.linalg.inv(a).mT]


@gradient_of(np.linalg.cholesky)
def cholesky(grad: Any, factor: Any, a: Any, *, upper: bool = False) -> Sequence[Any]:
    only_real(a)
    lower, grad = (factor.mT, grad.mT) if upper else (factor, grad)
    middle = np.tril(lower.mT @ grad)
    middle = np.where(_is_diagonal(middle), 0.5 * middle, middle)
    inverse = np.linalg.inv(lower)
    return [_folded(inverse.mT @ middle @ inverse, upper)]


@gradient_of(np.linalg.eigh)
def eigh(grads: Any, results: Any, a: Any, triangle: str = "L") -> Sequence[Any]:
    only_real(a)
    (by_values, by_vectors), (values, vectors) = grads, results
    left: Any = 0 if by_values is None else vectors * by_values[..., None, :]
    if by_vectors is not None:
        left = left + vectors @ _over_gaps(vectors.mT @ by_vectors, values)
    return [_folded(left @ vectors.mT, triangle.upper() == "U")]


@gradient_of(np.linalg.eigvalsh)
def eigvalsh(grad: Any, values: Any, a: Any, triangle: Any = "L") -> Sequence[Any]:
    return eigh((grad, None), np.linalg.eigh(a, triangle), a, triangle)


@gradient_of(np.linalg.svd)
def svd(
    grads: Any, results: Any, a: Any, full_matrices: bool, compute_uv: bool, hermitian: bool
) -> Sequence[Any]:
    only_real(a)
    by_u, by_s, by_vt = grads if compute_uv else (None, grads, None)
    if hermitian or (full_matrices and not (by_u is None and by_vt is None)):
        raise Unsupported("its vectors need `full_matrices=False` and `hermitian=False`")
    is_reduced = compute_uv and not full_matrices
    u, s, vt = results if is_reduced else np.linalg.svd(a, full_matrices=False)
    total: Any = 0 if by_s is None else (u * by_s[..., None, :]) @ vt
    if by_u is not None:
        total = total + _through_left_vectors(by_u, u, s, vt)
    if by_vt is not None:
        total = total + _through_left_vectors(by_vt.mT, vt.mT, s, u.mT).mT
    return [total]


def _through_left_vectors(by_u: Any, u: Any, s: Any, vt: Any) -> Any:
    inner = u.mT @ by_u
    within = u @ _over_gaps(inner - inner.mT, s * s) * s[..., None, :]
    return (within + (by_u - u @ inner) / s[..., None, :]) @ vt


@gradient_of(np.linalg.qr)
def qr(grads: Any, results: Any, a: Any, mode: str) -> Sequence[Any]:
    """Of a wide matrix, the leading square decides `q`."""
    only_real(a)
    if mode != "reduced":
        raise Unsupported("only with `mode='reduced'`")
    (by_q, by_r), (q, r) = grads, results
    by_q = np.zeros_like(q) if by_q is None else by_q
    by_r = np.zeros_like(r) if by_r is None else by_r
    rank = q.shape[-1]
    by_q = by_q + a[..., rank:] @ by_r[..., rank:].mT
    middle = r[..., :rank] @ by_r[..., :rank].mT - by_q.mT @ q
    symmetric = np.tril(middle) + np.tril(middle, -1).mT
    by_square = np.linalg.solve(r[..., :rank], (by_q + q @ symmetric).mT).mT
    return [np.concatenate([by_square, q @ by_r[..., rank:]], axis=-1)]


@gradient_of(np.linalg.pinv)
def pinv(
    grad: Any, inverse: Any, a: Any, rcond: Any = None, hermitian: bool = False, **tolerance: Any
) -> Sequence[Any]:
    only_real(a)
    if hermitian:
        raise Unsupported("not with `hermitian=True`")
    left = grad.mT @ inverse @ inverse.mT
    right = inverse.mT @ inverse @ grad.mT
    outside = left - a @ (inverse @ left) + right - (right @ inverse) @ a
    return [outside - inverse.mT @ grad @ inverse.mT]


@gradient_of(np.linalg.lstsq)
def lstsq(grads: Any, results: Any, a: Any, b: Any, rcond: Any = None) -> Sequence[Any]:
    only_real(results[0])
    if any(grad is not None for grad in grads[1:]):
        raise Unsupported("only its solution has one")
    grad, x = grads[0], results[0]
    if b.ndim == 1:
        by_a, by_b = lstsq([grad[:, None]], [x[:, None]], a, b[:, None], rcond)
        return by_a, by_b[:, 0]
    inverse = np.linalg.pinv(a, rcond)
    by_b = inverse.mT @ grad
    by_a = (b - a @ x) @ (inverse @ by_b).mT - by_b @ x.mT
    return by_a + (inverse.mT @ x) @ (grad - a.mT @ by_b).mT, by_b


@gradient_of(np.linalg.matrix_power)
def matrix_power(grad: Any, result: Any, a: Any, n: Any) -> Sequence[Any]:
    """The same power of `[[a.T, grad], [0, a.T]]` has the gradient in its corner."""
    size = a.shape[-1]
    rows = [[a.mT, grad], [np.zeros_like(grad), a.mT]]
    block = np.concatenate([np.concatenate(row, axis=-1) for row in rows], axis=-2)
    return [np.linalg.matrix_power(block, n)[..., :size, size:]]


@gradient_of(np.linalg.multi_dot)
def multi_dot(grad: Any, result: Any, arrays: Any) -> Sequence[Any]:
    are_narrow = [array.dtype.kind in "biu" and array.itemsize < 4 for array in arrays]
    if any(map(all, itertools.pairwise(are_narrow))):
        raise Unsupported("not with two neighbours so narrow that their own product can overflow")
    first, *middle, last = arrays
    matrices = [np.atleast_2d(first), *middle, last if last.ndim == 2 else last[:, None]]
    grad = np.reshape(grad, (matrices[0].shape[0], matrices[-1].shape[1]))
    gradients = []
    for position, array in enumerate(arrays):
        product = functools.reduce(lambda g, m: m.mT @ g, matrices[:position], grad)
        product = functools.reduce(lambda g, m: g @ m.mT, matrices[:position:-1], product)
        gradients.append(np.reshape(product, array.shape))
    return [gradients]
