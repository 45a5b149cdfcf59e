"""Leapfrog steps of bodies that all attract each other."""

import numpy as np


def inputs(rng, scale):
    n = round(250 * scale**0.5)
    return rng.normal(size=(n, 3)), rng.normal(size=(n, 3)), rng.uniform(0.5, 1, (n, 1)) / n, 10


def accelerations(position, mass, softening=0.1):
    x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
    dx, dy, dz = x.T - x, y.T - y, z.T - z
    inverse_cube = (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
    return np.hstack([(d * inverse_cube) @ mass for d in (dx, dy, dz)])


def main(position, velocity, mass, steps, dt=0.01):
    acceleration = accelerations(position, mass)
    for _ in range(steps):
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration = accelerations(position, mass)
        velocity += acceleration * dt / 2
    return position, velocity
