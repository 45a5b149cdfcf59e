from fuzz.values import array


def f(a0, a1):
    a0, a1 = (a1, a0)
    return a1 / a1.mean(axis=0, keepdims=True)


def inputs(n, m, k, style):
    a0 = array("int64", (n, m), 495, style)
    a1 = array("float32", (n, m), 570, style)
    return (a0, a1)


CALLS = [(15, 6, 1, 145)]
