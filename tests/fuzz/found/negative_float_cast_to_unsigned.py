from fuzz.values import array


def f(a0):
    a0[1:] = a0[:-1] / -1


def inputs(n, m, k, style):
    a0 = array("uint32", (n, m), 784, style)
    return (a0,)


CALLS = [(16, 6, 1, 29)]
