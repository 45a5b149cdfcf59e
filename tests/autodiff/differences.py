"""The oracle for gradients: central differences of the plain function."""

import numpy as np

import dy2st


def weighted_sum(value):
    """A loss that tells all elements of a result apart."""
    total = 0.0
    for part in value if isinstance(value, tuple) else (value,):
        flat = np.ravel(part)
        total = total + np.sum((flat * np.cos(np.arange(flat.size) + 0.5 + 0.25j)).real)
    return total


def central_differences(fn, arguments, position, step=1e-6):
    def at(index, change):
        moved = [np.copy(x) if isinstance(x, np.ndarray) else x for x in arguments]
        if isinstance(moved[position], np.ndarray):
            moved[position][index] += change
        else:
            moved[position] += change
        return fn(*moved)

    slopes = np.zeros_like(arguments[position])
    for index in np.ndindex(slopes.shape):
        for direction in (1, 1j) if np.iscomplexobj(slopes) else (1,):
            rise = at(index, step * direction) - at(index, -step * direction)
            slopes[index] += direction * rise / (2 * step)
    return slopes


def check_gradient(fn, *arguments, backend="interpreter", argnums=None):
    """By every float argument, unless `argnums` names some. Gives the compiled gradient."""
    if argnums is None:
        argnums = tuple(i for i, x in enumerate(arguments) if np.asarray(x).dtype.kind in "fc")
    compiled = dy2st.to_static(dy2st.value_and_grad(fn, argnums), full_graph=True, backend=backend)
    assert_matches(compiled, fn, arguments, argnums)
    return compiled


def assert_matches(compiled, fn, arguments, argnums):
    def copies():
        return [x.copy("K") if isinstance(x, np.ndarray) else x for x in arguments]

    value, gradients = compiled(*copies())
    np.testing.assert_allclose(value, fn(*copies()), rtol=1e-10, atol=1e-12)
    for position, gradient in zip(argnums, gradients, strict=True):
        expected = central_differences(fn, arguments, position)
        np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7, strict=True)
