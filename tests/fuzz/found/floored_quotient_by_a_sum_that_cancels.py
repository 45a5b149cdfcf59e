from fuzz.values import array


def f(a0):
    v7 = a0
    v12 = v7
    return v12 // v12.mean(axis=1, keepdims=True)


def inputs(n, m, k, style):
    a0 = array("int64", (m, k), 771, style)
    return (a0,)


CALLS = [(1, 6, 3, 121)]
