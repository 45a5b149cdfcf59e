# The variances are truly 0, and ours more often than NumPy's. Noise seldom spares both parts.
import numpy as np


def f(x):
    variances = np.zeros(len(x))
    for i in range(len(x)):
        variances[i] = x[: i + 1].var()
    return np.tanh(variances)


def inputs(n, m):
    return (np.full(n, 1e19 / 3 + 1e19j / 7),)


CALLS = [(130, 1)]
