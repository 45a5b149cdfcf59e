from fuzz.values import array


def f(a1, a2):
    return a1 @ a2


def inputs(n, m, k, style):
    a1 = array("float32", (n,), 446, style)
    a2 = array("float32", (k, n, m), 626, style)
    return (a1, a2)


CALLS = [(16, 3, 3, 111)]
