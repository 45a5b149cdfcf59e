from fuzz.values import array


def f(a0, a1):
    v1 = a0[a0 > a1]
    for _ in a0:
        v1 = v1 * v1[::-1]
    return v1


def inputs(n, m, k, style):
    a0 = array("complex64", (n, m), 79, style)
    a1 = array("complex64", (), 468, style)
    return (a0, a1)


CALLS = [(7, 2, 1, 0)]
