"""An operator on scalars is not always the ufunc that it is on arrays."""

import enum
import itertools
import math
import operator

import numpy as np
import pytest

import dy2st

COMPLEX = [complex(real, imag) for real in (-1, 1, math.nan) for imag in (0, 2, math.nan)]
REAL = [-math.inf, -1.0, -0.0, 0.0, 0.5, 4.0, math.nan]

pytestmark = pytest.mark.parametrize("backend", ["interpreter", "native"])


def samples_of(kind):
    if np.issubdtype(kind, np.complexfloating):
        return map(kind, COMPLEX)
    return map(kind, REAL if np.issubdtype(kind, np.floating) else [0, 1])


def assert_as_in_numpy(function, calls, backend):
    compiled = dy2st.to_static(function, full_graph=True, backend=backend)
    with np.errstate(all="ignore"):
        for call in calls:
            assert repr(compiled(*call)) == repr(function(*call)), call
    assert compiled.stats.eager_calls == 0


@pytest.mark.parametrize(
    "kinds",
    [
        (np.complex64, np.complex128),
        (np.complex64, int),
        (np.complex64, np.float64),
        (np.complex128, np.bool_),
        (np.bool_, np.complex128),
        (complex, np.complex64),
        (np.float32, np.complex64),
        (np.float64, complex),
    ],
)
def test_complex_scalars_may_be_ordered_despite_an_imaginary_nan(kinds, backend):
    def function(a, b):
        return a < b, a <= b, a > b, a >= b, np.less(a, b), np.asarray(a) < b

    assert_as_in_numpy(function, itertools.product(*map(samples_of, kinds)), backend)


def test_clip_orders_complex_numbers_as_their_scalars_do(backend):
    def function(x, low, high):
        clipped = np.clip(x, low, high), np.clip(x, low, 1), np.clip(x, low, None)
        return [each.tolist() for each in clipped]

    columns = np.array(list(itertools.product(COMPLEX, repeat=3))).T
    assert_as_in_numpy(function, [tuple(columns)], backend)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_only_the_ufunc_takes_a_root_for_the_power_of_a_scalar(kind, backend):
    def function(base, half):
        by_operator = base**0.5, base**half, base ** kind(half)
        return by_operator, np.power(base, 0.5), np.power(base, half), np.asarray(base) ** half

    calls = [(kind(base), 0.5) for base in (-math.inf, -1, -0.0, 0, 4, math.inf)]
    assert_as_in_numpy(function, calls, backend)


def test_an_exponent_that_only_rounds_to_a_half_takes_no_root(backend):
    calls = [(np.float32(-math.inf),), (np.float32(-0.0),)]
    assert_as_in_numpy(lambda base: base**0.50000001, calls, backend)


def test_a_scalar_takes_an_enums_member_as_an_array(backend):
    Count = enum.IntEnum("Count", {"FIVE": 5})
    Share = enum.Enum("Share", {"HALF": 0.5}, type=float)

    def function(z, x):
        return z < Count.FIVE, x**Share.HALF, Share.HALF * x, Count.FIVE * x

    calls = [(np.complex128(complex(0, math.nan)), np.float64(x)) for x in (-math.inf, -0.0, 4)]
    assert_as_in_numpy(function, calls, backend)


def test_a_scalar_is_unequal_to_a_string_by_numpys_kind_of_bool(backend):
    def function(x):
        return x == "a", x != "a", operator.eq("a", x), operator.eq(x, None)

    assert_as_in_numpy(function, [(np.float32(1),), (np.int64(1),), (1.0,)], backend)
