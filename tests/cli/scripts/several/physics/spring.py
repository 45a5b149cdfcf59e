import numpy as np

from . import STIFFNESS


def integrate(state, dt, steps):
    path = np.empty((steps, 2))
    for i in range(steps):
        state[1] -= dt * STIFFNESS * state[0]
        state[0] += dt * state[1]
        path[i] = state
    return path
