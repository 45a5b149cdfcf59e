"""Operators and ufuncs: promotion, scalars against arrays, special values, `out=` and `where=`."""

import numpy as np

from numpy_api.table import EACH_KIND, EVERY_DTYPE, FLOATS, INTEGERS, REALS, sample


@sample("T[n,m]", "k", float, dtypes=EVERY_DTYPE)
def python_numbers_are_weak(x, k, number):
    return x + k, x * number, x / 2, x * 1j, x + True, x**2, x**k, np.maximum(x, 2), x == number


@sample("T[n,m]", "i1[m]", "u8[m]", "f2[m]", "f4", "i2[]", dtypes=EACH_KIND)
def arrays_and_scalars_are_strong(x, small, wide, half, scalar, single):
    return x + small, x * wide, x + half, x * scalar, x + single, x != wide, x + [1]  # noqa: RUF005


@sample("T", "T[]", "k", dtypes=EACH_KIND)
def scalars_are_values_and_arrays_are_memory(scalar, single, k):
    results = scalar + single, single * k, np.sqrt(single), scalar + [1, 2]  # noqa: RUF005
    views = single[...], single[()], scalar[None], single.T, scalar.reshape(1), np.squeeze(single)
    scalar += scalar
    single += single
    return results, views, scalar, single, bool(scalar), complex(single), single.item()


@sample("T[n,m]!", "T[m]!", dtypes=INTEGERS)
def integers_wrap_and_floor(x, y):
    arithmetic = x + y, x - y, x * y, -x, abs(x), x // y, x % y, divmod(x, 7), np.fmod(x, y)
    return arithmetic, x & y, x | y, x ^ y, ~x, x << y, x >> y, np.gcd(x // 2, 12)


@sample("T[n]!", "i8[n]!", "k", dtypes="i1 i8 u1 u8")
def integers_compare_exactly(x, y, k):
    return x < y, x == y, x > k - 3, x < 300, x != -1, x <= 2**70, x > -(2**70), x == 2**63


@sample("T[n,m]!", "T[m]!", dtypes=FLOATS, signed_zeros=True)
def floats_follow_ieee(x, y):
    arithmetic = x + y, x - y, x * y, x / y, x // y, x % y, -x, +x, abs(x), x**0.5, x**-1
    steps = np.floor(x), np.ceil(x), np.rint(x), np.trunc(x), np.modf(x), np.copysign(x, y)
    return arithmetic, steps, x < y, x >= y, np.isnan(x), np.isinf(x), np.isfinite(x), np.sign(x)


@sample("T[n,m]!", "T[m]", dtypes="i2 f4 f8")
def elementary_functions(x, y):
    growth = np.exp(y), np.expm1(y), np.sqrt(x), np.square(x), np.power(abs(y), abs(y))
    logarithms = np.log(x), np.log2(x), np.log10(x), np.log1p(x), np.logaddexp(x, y)
    waves = np.sin(x), np.cos(x), np.tan(y), np.tanh(x), np.arccos(x), np.arctan(x)
    angles = np.deg2rad(x), np.rad2deg(x), np.radians(x), np.degrees(x), np.arctan2(x, y)
    return growth, logarithms, waves, angles, np.hypot(x, y), np.minimum(x, y), np.fmax(x, y)


@sample("i4[n,m]", "f4[m]")
def ufuncs_by_name(i, x):
    arithmetic = np.add(i, x), np.multiply(i, 2), np.divide(i, x), np.negative(i), np.abs(x)
    logic = np.logical_and(i, x), np.logical_or(i, 0), np.less(i, x), np.bitwise_xor(i, 3)
    return arithmetic, logic, np.mod(i, 3), np.remainder(x, 2), np.signbit(x), np.frexp(x)


@sample("T[n,m]", dtypes=REALS)
def casts(x):
    return [abs(x).astype(dtype) for dtype in (bool, "i1", "u2", "i8", "f2", "f4", "f8", "c8")]


@sample("c16[n]", "f8[n]")
def casts_that_drop_imaginary_parts(z, x):
    x[:] = z
    return z.astype("f4")


@sample("f4[n,m]", "f8[n,m]", "i8[n,m]", "?[m]")
def options_of_ufuncs(x, out, i, mask):
    made = np.add(x, i, dtype="f4"), np.add(x, x, order="F"), np.add(x, 1, casting="safe")
    forced = (
        np.add(x, out, dtype=int, casting="unsafe"),
        np.multiply(x, 3, i.copy(), casting="unsafe"),
    )
    np.power(i, i, out=i, where=i >= 0)
    return made, forced, np.divide(x, 2, out=out, where=mask), np.modf(x, out=(x, None))


@sample("f4[n,n]", "i4[n]")
def updates_in_place(x, i):
    x += x.T
    x -= i
    x *= 0.5
    x /= 4
    x **= 2
    x @= x
    i //= 2
    i %= 3
    i <<= 2
    i |= 1
    i ^= i[::-1]
    return x, i


@sample("f8[n]", "k", float)
def comparisons_with_other_things(x, k, number):
    arrays = x == None, x != "text", x + list(x), x * range(len(x))  # noqa: E711
    return arrays, number in x, k == "text", "%d of %.1f" % (k, number)  # noqa: UP031


@sample("f2[n,m]!", "?[n]", 0.5, 2, signed_zeros=True)
def exponents_that_select_another_ufunc_at_run_time(x, mask, half, two):
    return x**half, mask**two
