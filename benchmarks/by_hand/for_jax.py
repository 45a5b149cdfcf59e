"""The classics that suit JAX, written for it: no writes in place, and its own loops.

Each function has the name of its program. The wrappers write back what the program changes.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_enable_x64", True)


@jax.jit
def _shortest_paths(path):
    return lax.fori_loop(0, len(path), lambda k, p: jnp.minimum(p, p[:, k, None] + p[k]), path)


def table_shortest_paths(path):
    path[:] = _shortest_paths(path)
    return path


@jax.jit
def _convolution(images, weights):
    axes = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, weights, (1, 1), "VALID", dimension_numbers=axes)


def window_convolution(images, weights):
    return np.asarray(_convolution(images, weights))


@functools.partial(jax.jit, static_argnums=3)
def _gravity(position, velocity, mass, steps, dt):
    def accelerations(position):
        gaps = [axis[None, :] - axis[:, None] for axis in position.T]
        square = sum(gap**2 for gap in gaps) + 0.1**2
        pull = mass.T / (square * jnp.sqrt(square))
        return jnp.stack([(gap * pull).sum(1) for gap in gaps], axis=1)

    def step(_, state):
        position, velocity, acceleration = state
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration = accelerations(position)
        return position, velocity + acceleration * dt / 2, acceleration

    return lax.fori_loop(0, steps, step, (position, velocity, accelerations(position)))[:2]


def pairs_gravity(position, velocity, mass, steps, dt=0.01):
    position[:], velocity[:] = _gravity(position, velocity, mass, steps, dt)
    return position, velocity


@jax.jit
def _mandelbrot(xs, ys, steps):
    c = xs + ys[:, None] * 1j

    def step(n, state):
        z, counts = state
        inside = z.real**2 + z.imag**2 < 4.0
        return jnp.where(inside, z * z + c, z), jnp.where(inside, n, counts)

    return lax.fori_loop(0, steps, step, (jnp.zeros_like(c), jnp.zeros(c.shape, jnp.int64)))[1]


def masked_mandelbrot(xs, ys, steps):
    return np.asarray(_mandelbrot(xs, ys, steps))
