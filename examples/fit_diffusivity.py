"""Recover a rod's diffusivity from one late snapshot of its temperature.

The gradient goes back through a time loop that updates its state in place, and whose number of
steps follows from the parameter itself.
"""

import math

import numpy as np
from scipy.optimize import minimize

import dy2st

CELLS, DURATION = 64, 0.05


def simulate(diffusivity, start):
    dx = 1 / (len(start) - 1)
    steps = math.ceil(DURATION * diffusivity / (0.4 * dx**2))
    u = start.copy()
    for _ in range(steps):
        u[1:-1] += diffusivity * (DURATION / steps) / dx**2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[-1] = u[-2]  # this end is insulated
    return u


def misfit(log_diffusivity, start, observed):
    return np.sum((simulate(np.exp(log_diffusivity[0]), start) - observed) ** 2)


def fit(start, observed):
    objective = dy2st.value_and_grad(misfit)
    bounds = [(math.log(0.01), math.log(10))]
    found = minimize(objective, [math.log(0.1)], (start, observed), jac=True, bounds=bounds)
    return math.exp(found.x[0])


def main(diffusivity=0.7):
    start = np.exp(-100 * (np.linspace(0, 1, CELLS) - 0.4) ** 2)
    noise = np.random.default_rng(0).normal(0, 1e-3, CELLS)
    found = fit(start, simulate(diffusivity, start) + noise)
    print(f"true diffusivity {diffusivity:.3f}, fitted {found:.3f}")
    return found


if __name__ == "__main__":
    main()
