"""The table of ops and functions, each against central differences."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

import dy2st
from autodiff.differences import check_gradient, weighted_sum
from dy2st import ops
from dy2st_ops.derivatives import UFUNC_GRADIENTS

la, fft = np.linalg, np.fft


def definite(a):
    return a @ a.mT + np.eye(a.shape[-1])


def both(first, second):
    return lambda *arguments: (first(*arguments), second(*arguments))


def signless(vectors):
    return vectors * vectors


# A function, and the shape of each argument. A shape in a list is that of a complex array.
TABLE = {
    "broadcast": (lambda a, b, c: a * b + c, (3, 1, 4), (2, 1), ()),
    "where": (lambda a, b: np.where(a > b, a * a, b), (3, 4), (4,)),
    "clip": (lambda a: np.clip(a, -0.5, 0.5), (8,)),
    "casts": (lambda a: (a.astype(complex) * (1 + 2j), a.round(1), a.copy()), (3,)),
    "powers": (lambda a: (a**2, a**3, a**0, a**-1, 2**a), (4,)),
    "sums": (lambda a: (a.sum(), a.sum(1), a.mean((0, 2), keepdims=True)), (2, 3, 4)),
    "moments": (lambda a: (a.var(0), a.std(), la.norm(a, axis=1)), (3, 4)),
    "extremes": (lambda a: (a.max(), a.min(0), np.ptp(a, 1), np.nanmax(a)), (3, 4)),
    "prod": (lambda a: (a.prod(), (a * (a > -0.5)).prod(1)), (3, 4)),
    "logaddexp_reduce": (lambda a: np.logaddexp.reduce(a, 1), (3, 4)),
    "cumsum": (lambda a: (a.cumsum(1), np.cumsum(a), np.diff(a)), (3, 4)),
    "cumprod": (lambda a: (a.cumprod(1), (a - a[1, 1]).cumprod(0)), (3, 4)),
    "matmul": (lambda a, b, v: (a @ b, a @ v, v @ b, v @ v), (2, 3, 4), (4, 5), (4,)),
    "matmul_stacks": (np.matmul, (2, 1, 3, 4), (3, 4, 2)),
    "matmul_complex": (np.matmul, [3, 4], [4, 2]),
    "products": (lambda a, b: (np.outer(a, b), np.kron(a, b), np.cross(a, b)), (3,), (3,)),
    "tensordot": (lambda a, b: np.tensordot(a, b, ([0, 2], [1, 0])), (2, 3, 4), (4, 2)),
    "einsum": (lambda a, b: np.einsum("bij,bjk->bik", a, b), (2, 3, 4), (2, 4, 2)),
    "einsum_diagonal": (lambda a, b: np.einsum("ii,...i,i->...", a, b, a[0]), (3, 3), (2, 3)),
    "views": (lambda a: (a.T[::-1, None], a.reshape(2, 6)[1], np.diagonal(a), a.ravel()), (3, 4)),
    "broadcast_to": (lambda a: np.broadcast_to(a, (2, 3, 4))[1, ::2], (3, 1)),
    "joins": (lambda a, b: (np.concatenate([a, b, a]), np.stack([a, b], 1)), (3,), (3,)),
    "array_of_scalars": (lambda a: np.array([[a[0], 1.0], [a[1] * a[0], a[2]]]), (3,)),
    "repeats": (lambda a: (np.tile(a, (2, 1, 2)), np.repeat(a, 2, 1), np.roll(a, 2)), (2, 3)),
    "pad": (lambda a: (np.pad(a, 1), np.pad(a, 2, "edge"), np.pad(a, 1, "reflect")), (2, 3)),
    "triangles": (lambda a: (np.tril(a), np.diag(a[0]), np.trace(a)), (3, 3)),
    "take_along_axis": (lambda a: np.take_along_axis(a, a.argmax(1)[:, None], 1), (3, 4)),
    "differences": (lambda a: (np.gradient(a, 0.5), np.trapezoid(a)), (5,)),
    "linspace": (lambda a: np.linspace(a[0], a[1], 4), (2,)),
    "tile_op": (lambda a: ops.tile(a, [2, 1, 3]), (2, 1)),
    "expand_op": (lambda a: ops.expand(a, [2, -1, 3]), (2, 1)),
    "reduce_as_op": (ops.reduce_as, (2, 3, 4), (3, 1)),
    "delete_insert": (lambda a, b: (np.delete(a, 1), np.insert(a, [1, 1, 3], b)), (4,), (3,)),
    "insert_constant": (lambda a: np.insert(a, 1, 2.5), (4,)),
    "block": (lambda a, b: np.block([[a, b], [b, a]]), (2, 2), (2, 2)),
    "choose": (lambda a, b: np.choose(np.array([0, 1, 0]), [a, b]), (3,), (3,)),
    "repeat_each": (lambda a: (np.repeat(a, np.array([2, 0, 1])), np.resize(a, 7)), (3,)),
    "windows": (lambda a: sliding_window_view(a, 3), (6,)),
    "broadcast_arrays": (lambda a, b: np.multiply(*np.broadcast_arrays(a, b)), (3, 1), (2,)),
    "sort": (lambda a: (np.sort(a), np.sort(a, None), np.partition(a, 1, 0)), (3, 4)),
    "median": (lambda a: (np.median(a), np.median(a, 0)), (3, 4)),
    "quantile": (lambda a: (np.quantile(a, [0.3, 0.9], 1), np.percentile(a, 42)), (3, 4)),
    "cov": (lambda a: (np.cov(a), np.cov(a, rowvar=False, bias=True)), (3, 4)),
    "inv": (la.inv, (2, 3, 3)),
    "inv_complex": (both(la.inv, la.det), [3, 3]),
    "solve": (lambda a, b: (la.solve(a, b), la.solve(a, b[:, 0])), (2, 3, 3), (3, 2)),
    "det": (lambda a: (la.det(a), la.slogdet(a)[1], la.det(a[0])), (2, 3, 3)),
    "cholesky": (lambda a: la.cholesky(0.2 * a + 2 * np.eye(3)), (2, 3, 3)),
    "cholesky_upper": (lambda a: la.cholesky(0.2 * a + 2 * np.eye(3), upper=True), (3, 3)),
    "eigh": (lambda a: (la.eigh(a)[0], signless(la.eigh(definite(a))[1])), (2, 3, 3)),
    "eigvalsh": (lambda a: la.eigvalsh(a, "U"), (3, 3)),
    "svd_values": (lambda a: (la.svd(a)[1], la.svdvals(a)), (4, 3)),
    "svd_tall": (lambda a: tuple(map(signless, la.svd(a, full_matrices=False))), (4, 3)),
    "svd_wide": (lambda a: tuple(map(signless, la.svd(a, full_matrices=False))), (2, 2, 4)),
    "qr": (lambda a: (*la.qr(a), *la.qr(a.T)), (4, 3)),
    "pinv": (lambda a: (la.pinv(a), la.pinv(a.T)), (4, 3)),
    "lstsq": (lambda a, b: (la.lstsq(a, b)[0], la.lstsq(a.T, a[:3] + b[0])[0]), (4, 3), (4,)),
    "matrix_power": (lambda a: (la.matrix_power(a, 3), la.matrix_power(a, -2)), (3, 3)),
    "multi_dot": (lambda v, a: la.multi_dot([v, a, a, v]) * la.multi_dot([a, a, a]), (3,), (3, 3)),
    "fft": (lambda z: (fft.fft(z), fft.ifft(z, 3, norm="ortho"), fft.fft(z, 7, 0)), [2, 5]),
    "rfft": (lambda a: (fft.rfft(a), fft.rfft(a, 4), fft.rfft2(a), fft.fftshift(a)), (3, 5)),
    "irfft": (lambda z: (fft.irfft(z), fft.irfft(z, 5), fft.irfft(z, 9), fft.irfftn(z)), [3, 4]),
    "convolve": (lambda a, v: (np.convolve(a, v), np.convolve(v, a, "same")), (7,), (4,)),
    "correlate": (lambda a, v: (np.correlate(a, v), np.correlate(v, a, "same")), [7], [4]),
    "interp": (lambda x, xp, fp: np.interp(x, np.sort(xp), fp), (9,), (4,), (4,)),
    "polyval": (np.polyval, (3,), (2, 2)),
    "scipy_reductions": (lambda a: (special.logsumexp(a, 1), special.softmax(a, 0)), (3, 4)),
}  # fmt: skip

SCIPY = "erf erfc erfcx erfinv expit log_expit logit ndtr log_ndtr gamma gammaln xlogy".split()
UFUNCS = [*UFUNC_GRADIENTS, *(getattr(special, name) for name in SCIPY)]
MATH = "sqrt cbrt exp expm1 log log2 log1p sin cos tan asin acos atan tanh asinh atanh erfc".split()


def sample(rng, shape):
    if isinstance(shape, list):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return np.asarray(rng.normal(size=shape))


@pytest.mark.parametrize("name", TABLE)
def test_function(name):
    function, *shapes = TABLE[name]
    rng = np.random.default_rng(0)
    check_gradient(lambda *xs: weighted_sum(function(*xs)), *(sample(rng, s) for s in shapes))


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_ufunc(ufunc):
    rng = np.random.default_rng(1)
    operands = [rng.uniform(0.1, 0.9, 4) + (ufunc is np.arccosh) for _ in range(ufunc.nin)]
    if ufunc is np.ldexp:
        operands[1] = np.arange(4)
    check_gradient(lambda *xs: weighted_sum(ufunc(*xs)), *operands)
    takes_complex = "D" * ufunc.nin + "->" in "".join(ufunc.types) and ufunc in UFUNC_GRADIENTS
    if takes_complex:
        operands = [sample(rng, [4]) for _ in operands]
        check_gradient(lambda *xs: weighted_sum(ufunc(*xs)), *operands)


def test_functions_of_python_floats():
    functions = tuple(getattr(math, name) for name in MATH)

    def loss(a, b):
        total = math.atan2(a, b) + math.pow(a, b) + math.fmod(a, b) + a // b - a / b + a**b
        return total + sum((i + 1) * function(a) for i, function in enumerate(functions))

    check_gradient(loss, 0.7, 0.3)


def slopes_of(function, x):
    return dy2st.to_static(dy2st.grad(lambda x: function(x).sum()), full_graph=True)(x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.logaddexp(x, x),
        lambda x: np.logaddexp2(x, x),
        lambda x: np.logaddexp.reduce(np.stack([x, x, x])),
        lambda x: special.logsumexp(np.stack([x, x, x]), 0),
    ],
)
def test_the_shares_of_a_sum_in_logarithms_add_up_to_one_at_any_magnitude(function, dtype):
    x = np.array([0, 1e4, -1e9, 1e14, 1e17, -1e30], dtype)

    np.testing.assert_allclose(slopes_of(function, x), 1, rtol=1e-6)


def test_softplus_has_the_slope_and_the_curvature_of_the_logistic_function():
    def softplus(x):
        return np.logaddexp(0, x)

    x = np.array([-1e9, -30, 0, 2, 1e9])
    slopes = dy2st.grad(lambda x: softplus(x).sum())

    np.testing.assert_allclose(slopes_of(softplus, x), special.expit(x))
    np.testing.assert_allclose(slopes_of(slopes, x), special.expit(x) * special.expit(-x))
    assert slopes_of(softplus, np.array([-np.inf, np.inf])).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_slopes_far_in_a_tail_follow_their_series(dtype):
    x = np.array([1e3, 1e6, 1e9], dtype)

    np.testing.assert_allclose(slopes_of(special.log_ndtr, -x), x + 1 / x, rtol=1e-5)
    np.testing.assert_allclose(slopes_of(special.erfcx, x), -(np.pi**-0.5) / x**2, rtol=1e-5)


def test_the_curvature_of_log_ndtr_is_right_on_both_sides():
    slopes = dy2st.grad(lambda x: special.log_ndtr(x).sum())

    check_gradient(lambda x: weighted_sum(slopes(x)), np.array([-80, -3, 0, 2, 45.0]))


def test_sinc_is_flat_at_zero():
    x = np.array([0, 1e-17, -1e-12, 1e-9])

    np.testing.assert_allclose(slopes_of(np.sinc, x), -(np.pi**2) / 3 * x)


@pytest.mark.parametrize("function", [np.nanvar, np.nanstd, np.nanmean])
def test_a_nan_that_is_skipped_stays_out_of_the_gradient(function):
    x = np.array([[1, np.nan, 4, 9], [np.nan, 2, 3, 7]])

    check_gradient(lambda x: weighted_sum(function(x, axis=1)), x)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float16, bool])
def test_interp_in_a_table_of_a_narrow_dtype(dtype):
    knots, table = np.array([0, 127]).astype(dtype), np.array([120, 0]).astype(dtype)

    check_gradient(lambda x: weighted_sum(np.interp(x, knots, table)), np.array([0.3, 0.9]))


def test_interp_at_and_beyond_a_last_knot_that_is_given_twice():
    x, knots = np.array([0.5, 1, 2]), np.array([0, 1, 1.0])

    check_gradient(lambda table: weighted_sum(np.interp(x, knots, table)), np.array([3, 5, 4.0]))


def test_multi_dot_takes_narrow_factors_that_are_never_multiplied_together():
    adjacent = np.array([[1, 0], [1, 1]], bool)

    check_gradient(lambda a: weighted_sum(la.multi_dot([adjacent, a, adjacent])), np.ones((2, 2)))


def test_multi_dot_is_refused_where_the_order_of_its_products_decides_the_value():
    adjacent = np.array([[1, 0], [1, 1]], bool)

    with pytest.raises(dy2st.CaptureError, match="narrow"):
        slopes_of(lambda a: la.multi_dot([a, adjacent, adjacent]), np.ones((2, 2)))
