from fuzz.values import array


def f(a0):
    v1 = a0.copy()
    for i6 in range(v1.shape[-1] - 1, -1, -1):
        v1[i6 // 2] += v1[(i6 + 1) % len(v1)]
    a0 *= -2
    for _ in range(1, a0.shape[-1]):
        a0 %= v1.mean(axis=-1)[..., None] + a0
    a0 //= a0


def inputs(n, m, k, style):
    return (array("float32", (n, m), 204, style),)


CALLS = [(16, 6, 1, 0), (64, 16, 2, 12)]
