def f(p1):
    return 1e40 // p1


def inputs(n, m, k, style):
    return (-1.25,)


CALLS = [(0, 1, 0, 0)]
