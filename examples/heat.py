"""Heat spreads through a plate until it settles. Plain NumPy: nothing here knows of dy2st.

dy2st run examples/heat.py
dy2st verify examples/heat.py
"""

import numpy as np


def settle(plate, tolerance):
    """Jacobi sweeps, until no cell changes by more than `tolerance`. The edges stay as they are."""
    sweeps = 0
    change = np.inf
    while change > tolerance:
        mean = 0.25 * (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:])
        change = np.abs(mean - plate[1:-1, 1:-1]).max()
        plate[1:-1, 1:-1] = mean
        sweeps += 1
    return sweeps


def smooth(readings, weight):
    """An exponential moving average, one reading at a time."""
    smoothed = np.empty_like(readings)
    level = readings[0]
    for i in range(len(readings)):
        level = weight * readings[i] + (1 - weight) * level
        smoothed[i] = level
    return smoothed


if __name__ == "__main__":
    plate = np.zeros((48, 64))
    plate[0] = 100.0
    sweeps = settle(plate, 1e-2)
    print(f"settled after {sweeps} sweeps, with {plate[24, 32]:.3f} degrees at the centre")

    noise = np.random.default_rng(0).normal(0.0, 2.0, 20_000)
    print(f"a noisy sensor there reads {smooth(plate[24, 32] + noise, 0.01)[-1]:.3f}")
