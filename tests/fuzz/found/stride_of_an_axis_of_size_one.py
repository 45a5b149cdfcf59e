from fuzz.values import array


def f(a0):
    return a0[None]


def inputs(n, m, k, style):
    a0 = array("float32", (n, 1), 837, style)
    return (a0,)


CALLS = [(67, 16, 4, 70), (3, 1, 1, 71)]
