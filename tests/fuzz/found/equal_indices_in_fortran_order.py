from fuzz.values import array


def f(a1, a3):
    a1[a3 % len(a1)] += a3


def inputs(n, m, k, style):
    a1 = array("int32", (n,), 83, style)
    a3 = array("int32", (n, m), 453, style)
    return (a1, a3)


CALLS = [(2, 6, 1, 137)]
