from fuzz.values import array


def f(a0, p1):
    if p1:
        _ = a0
    else:
        p1 = a0
    for _ in a0:
        p1 = p1
        p1 = len(a0)


def inputs(n, m, k, style):
    a0 = array("int8", (n, m), 374, style)
    p1 = -1.25
    return (a0, p1)


CALLS = [(1, 1, 1, 0)]
