# NumPy's cast of `a2` suits BLAS, which makes NaN of an infinity, and ours did not.
from fuzz.values import array


def f(a1, a2):
    return a1 @ a2


def inputs(n, m, k, style):
    return array("complex64", (n,), 615, style), array("float64", (k, n, m), 541, style)


CALLS = [(3, 3, 3, 117)]
