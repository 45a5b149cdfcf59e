"""Our own functions are within 4 ULP, and agree with NumPy on every special value."""

import platform

import mpmath
import numpy as np
import pytest
import scipy.special

import dy2st

FLOATS = [np.float32, np.float64]
RANGES = {
    "exp": [(-1, 1), (-80, 80), (-740, 709)],
    "log": [(0.5, 2), (0, 1e-37), (1, 1e30)],
    "log1p": [(-1e-5, 1e-5), (-1, 3), (1, 1e20)],
    "tanh": [(-1e-4, 1e-4), (-1, 1), (-25, 25)],
    "sin": [(-4, 4), (-6e4, 6e4), (-2e9, 2e9)],
    "exp2": [(-1, 1), (-150, 130), (-1080, 1030)],
    "expm1": [(-1e-6, 1e-6), (-2, 2), (-100, 712)],
    "sinh": [(-1e-4, 1e-4), (-2, 2), (-712, 712)],
    "cosh": [(-1e-4, 1e-4), (-2, 2), (-712, 712)],
    "log2": [(0.5, 2), (0, 1e-37), (1, 1e30)],
    "tan": [(-4, 4), (-6e4, 6e4), (-2e9, 2e9)],
    "arctan": [(-0.5, 0.5), (-3, 3), (-1e4, 1e4)],
    "arcsin": [(-1e-3, 1e-3), (-1, 1), (0.999, 1)],
    "arccos": [(-1, -0.999), (-1, 1), (0.999, 1)],
    "erf": [(-1e-3, 1e-3), (-1.5, 1.5), (-7, 7)],
    "cos": [(-4, 4), (-6e4, 6e4), (-2e9, 2e9)],
}


def worst_error(actual, function, *arguments):
    """In units in the last place, against 100 bits."""
    with mpmath.workprec(100), np.errstate(all="ignore"):
        exact = [
            function(*map(mpmath.mpf, row))
            for row in zip(*(a.tolist() for a in arguments), strict=True)
        ]
        rounded = np.array([float(value) for value in exact]).astype(actual.dtype)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(actual[~finite], rounded[~finite])
        rows = zip(
            actual.tolist(), exact, np.spacing(np.abs(rounded)).tolist(), finite, strict=True
        )
        return max(abs(got - want) / unit for got, want, unit, counts in rows if counts)


def special_values(dtype):
    limits = np.finfo(dtype)
    positive = [0, 1, 2, 0.5, 3, np.inf, limits.max, limits.tiny, limits.smallest_subnormal]
    return np.array([*positive, *np.negative(positive), np.nan], dtype)


def assert_same_specials(actual, wanted):
    np.testing.assert_allclose(actual, wanted, rtol=4 * np.finfo(wanted.dtype).eps, strict=True)
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(wanted[numbers]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", RANGES)
def test_function_of_one_argument(name, dtype):
    ufunc, rng = getattr(np, name, None) or getattr(scipy.special, name), np.random.default_rng(0)
    compiled = dy2st.to_static(lambda x: ufunc(x), full_graph=True)
    parts = [rng.uniform(low, high, 1000) for low, high in RANGES[name]]
    quarter_turns = np.arange(1, 200 if name in ("sin", "cos", "tan") else 1) * (np.pi / 2)
    x = np.concatenate([*parts, quarter_turns]).astype(dtype)
    exact = {"exp2": lambda x: 2**x, "log2": lambda x: mpmath.log(x, 2)}.get(name)
    assert worst_error(compiled(x), exact or getattr(mpmath, name.replace("arc", "a")), x) <= 4
    with np.errstate(all="ignore"):
        assert_same_specials(compiled(special_values(dtype)), ufunc(special_values(dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_power(dtype):
    rng = np.random.default_rng(0)
    compiled = dy2st.to_static(lambda x, y: x**y, full_graph=True)
    x = np.concatenate([rng.uniform(0.6, 1.5, 1500), 10 ** rng.uniform(-30, 30, 1500)]).astype(
        dtype
    )
    y = np.concatenate([rng.uniform(-100, 100, 1500), rng.uniform(-9, 9, 1500)]).astype(dtype)
    assert worst_error(compiled(x, y), mpmath.power, x, y) <= 4
    x, y = np.meshgrid(special_values(dtype), special_values(dtype))
    with np.errstate(all="ignore"):
        assert_same_specials(compiled(x, y), x**y)
        assert_same_specials(compiled(x, 0.5), x**0.5)
    exact = np.array([10, 4, 9], dtype), np.array([2, 1.5, 0.5], dtype)
    assert compiled(*exact).tolist() == [100, 8, 3]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("exponent", ["3", "4", "-2", "1.5", "-1.5"])
def test_power_with_a_constant_exponent(exponent, dtype):
    function = eval(f"lambda x: x ** {exponent}")
    compiled = dy2st.to_static(function, full_graph=True)
    x = (10 ** np.random.default_rng(0).uniform(-9, 9, 500)).astype(dtype)
    assert worst_error(compiled(x), function, x) <= 4
    with np.errstate(all="ignore"):
        assert_same_specials(compiled(special_values(dtype)), function(special_values(dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_angle_of_a_point(dtype):
    compiled = dy2st.to_static(lambda y, x: np.arctan2(y, x), full_graph=True)
    y, x = np.random.default_rng(0).normal(size=(2, 3000)).astype(dtype)
    assert worst_error(compiled(y, x), mpmath.atan2, y, x) <= 4
    y, x = np.meshgrid(special_values(dtype), special_values(dtype))
    assert_same_specials(compiled(y, x), np.arctan2(y, x))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions(dtype):
    def function(z):
        return np.exp(z), abs(z), z[::-1] / z

    parts = special_values(np.finfo(dtype).dtype)
    parts = np.concatenate([parts, np.random.default_rng(0).normal(size=20).astype(parts.dtype)])
    z = np.stack(np.meshgrid(parts, parts), axis=-1).view(dtype).ravel()
    with np.errstate(all="ignore"):
        for got, wanted in zip(dy2st.to_static(function)(z), function(z), strict=True):
            assert_same_specials(got.view(parts.dtype), wanted.view(parts.dtype))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="NumPy's loops differ by processor")
def test_complex_products_round_as_numpys_do():
    def function(a, b):
        return a * b, a**2, a[0] * b[0]

    a, b = np.random.default_rng(0).normal(size=(2, 200)).view(np.complex128)
    for got, wanted in zip(dy2st.to_static(function)(a, b), function(a, b), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_every_half_converts_and_rounds_as_in_numpy():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float64)
    ties = (finite[1:] + finite[:-1]) / 2
    near = np.concatenate([ties, np.nextafter(ties, 0), ties * (1 + 2e-16), [65520, 1e300, np.nan]])
    convert = dy2st.to_static(lambda x, like: x.astype(like.dtype), full_graph=True)
    with np.errstate(all="ignore"):
        for x, like in [(halves, near), (near, halves), (near.astype(np.float32), halves)]:
            np.testing.assert_array_equal(convert(x, like), x.astype(like.dtype), strict=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_nan_keeps_its_payload_on_the_way_to_a_half(dtype):
    quiet_nans = (np.arange(2**9, dtype=np.uint16) | 0x7E00).view(np.float16)
    nans = np.concatenate([quiet_nans, -quiet_nans]).astype(dtype)
    bits = dy2st.to_static(lambda x: x.astype(np.float16).view(np.uint16), full_graph=True)

    np.testing.assert_array_equal(bits(nans), nans.astype(np.float16).view(np.uint16))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_long_sum_is_no_less_accurate_than_numpys(dtype):
    x = np.full(3_000_001, 0.1, dtype)
    exact = mpmath.mpf(float(x[0])) * len(x)
    total = dy2st.to_static(lambda x: x.sum(), full_graph=True)(x)
    assert abs(float(total) - exact) <= max(abs(float(x.sum()) - exact), np.spacing(total))


def assert_as_accurate_as_numpys(total, terms):
    exact = terms.astype(np.clongdouble).sum(axis=0)
    allowed = np.maximum(abs(terms.sum(axis=0) - exact), 2 * np.spacing(abs(total)))
    assert np.all(abs(total - exact) <= allowed)


@pytest.mark.parametrize("dtype", [*FLOATS, np.complex64])
@pytest.mark.parametrize("rows", [1000, 300_001])
def test_a_sum_stays_as_accurate_when_the_memory_order_is_unknown(dtype, rows):
    down = dy2st.to_static(lambda x: x.sum(axis=0), full_graph=True)
    down(np.ones((3, 4), dtype)[::-1, ::2])
    x = np.full((rows, 37), 0.1, dtype, order="F")[::-1]

    assert_as_accurate_as_numpys(down(x), x)
    x[5, :3] = np.inf, np.nan, -np.inf
    np.testing.assert_array_equal(down(x)[:3].real, [np.inf, np.nan, -np.inf])


def test_a_sum_stays_as_accurate_when_its_rows_turn_out_to_have_one_element():
    down = dy2st.to_static(lambda x, width: x[:, : width.sum()].sum(axis=0), full_graph=True)
    x = np.full((300_001, 3), 0.1, np.float32)

    assert_as_accurate_as_numpys(down(x, np.array([1])), x[:, :1])
