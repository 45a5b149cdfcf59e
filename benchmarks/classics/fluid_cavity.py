"""Flow in a cavity under a moving lid, by finite differences and pressure iterations."""

import numpy as np


def inputs(rng, scale):
    shape = (61 * scale, 61)
    return 0.01 * rng.random(shape), np.zeros(shape), np.zeros(shape), 20, 10


def pressure_source(u, v, h, dt):
    ux, uy = (u[1:-1, 2:] - u[1:-1, :-2]) / (2 * h), (u[2:, 1:-1] - u[:-2, 1:-1]) / (2 * h)
    vx, vy = (v[1:-1, 2:] - v[1:-1, :-2]) / (2 * h), (v[2:, 1:-1] - v[:-2, 1:-1]) / (2 * h)
    return (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2


def relax_pressure(p, source, h, sweeps):
    for _ in range(sweeps):
        old = p.copy()
        around = old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1]
        p[1:-1, 1:-1] = (around - h**2 * source) / 4
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[:, 0] = p[:, 1]
        p[-1, :] = 0


def advanced(w, u, v, h, dt, viscosity):
    centre = w[1:-1, 1:-1]
    carried = u[1:-1, 1:-1] * (centre - w[1:-1, :-2]) + v[1:-1, 1:-1] * (centre - w[:-2, 1:-1])
    spread = w[1:-1, 2:] + w[1:-1, :-2] + w[2:, 1:-1] + w[:-2, 1:-1] - 4 * centre
    return centre - dt / h * carried + viscosity * dt / h**2 * spread


def main(u, v, p, steps, sweeps, h=2 / 60, dt=0.001, viscosity=0.1):
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        relax_pressure(p, pressure_source(u, v, h, dt), h, sweeps)
        u[1:-1, 1:-1] = advanced(un, un, vn, h, dt, viscosity)
        u[1:-1, 1:-1] -= dt / (2 * h) * (p[1:-1, 2:] - p[1:-1, :-2])
        v[1:-1, 1:-1] = advanced(vn, un, vn, h, dt, viscosity)
        v[1:-1, 1:-1] -= dt / (2 * h) * (p[2:, 1:-1] - p[:-2, 1:-1])
        u[0, :] = u[:, 0] = u[:, -1] = 0
        u[-1, :] = 1
        v[0, :] = v[-1, :] = v[:, 0] = v[:, -1] = 0
    return u, v, p
