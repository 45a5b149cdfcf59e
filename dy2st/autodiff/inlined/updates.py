"""Optimiser steps, in place. Each takes arrays or trees of them, and checks before it writes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dy2st.autodiff.inlined.row_sparse import RowSparse
from dy2st.autodiff.trees import leaves_of, with_leaves
from dy2st.ops.states import check_gradient, check_rows, check_state


def apply_momentum(
    param: Any,
    velocity: Any,
    learning_rate: float,
    grad: Any,
    momentum: float,
    use_nesterov: bool = False,
) -> Any:
    """`velocity = momentum * velocity + grad`, then a step against it. Returns `param`."""
    rate, keep = _number(learning_rate), _number(momentum)
    if keep < 0:
        raise ValueError(f"`momentum` must be 0 or more, not {keep}")
    for weights, given, speed in _checked(param, grad, velocity=velocity):
        gradient = _dense(given)
        new_speed = keep * speed + gradient
        step = rate * (gradient + keep * new_speed if use_nesterov else new_speed)
        speed[...] = new_speed
        weights -= step
    return param


def apply_adam(
    param: Any,
    m: Any,
    v: Any,
    learning_rate: float,
    grad: Any,
    step: int,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    *,
    lazy_mode: bool = False,
) -> Any:
    """Adam's step number `step`, counted from 1, with the moments `m` and `v`. Returns `param`.

    With `lazy_mode`, a row-sparse gradient changes only the rows that it lists.
    """
    count, beta1, beta2, epsilon = _number(step), _number(beta1), _number(beta2), _number(epsilon)
    if not (count >= 1 and 0 <= beta1 < 1 and 0 <= beta2 < 1):
        raise ValueError("`step` counts from 1, and `beta1` and `beta2` lie in [0, 1)")
    rate = _number(learning_rate) / (1 - beta1**count)
    unbias = 1 / math.sqrt(1 - beta2**count)
    for weights, given, first, second in _checked(param, grad, m=m, v=v):
        rows: Any = ...
        if lazy_mode and isinstance(given, RowSparse):
            summed = given.coalesced()
            rows, gradient = summed.rows, summed.values
        else:
            gradient = _dense(given)
        mean = beta1 * first[rows] + (1 - beta1) * gradient
        square = beta2 * second[rows] + (1 - beta2) * (gradient * gradient)
        first[rows] = mean
        second[rows] = square
        weights[rows] -= rate * mean / (np.sqrt(square) * unbias + epsilon)
    return param


def clip_by_global_norm(grads: Any, max_norm: float) -> tuple[Any, float]:
    """The gradients, scaled down together to a length of at most `max_norm`; and their length."""
    limit = _number(max_norm)
    if not limit > 0:
        raise ValueError(f"`max_norm` must be positive, not {limit}")
    leaves = leaves_of(grads)
    squares = 0.0
    for leaf in leaves:
        values = np.abs(leaf.coalesced().values if isinstance(leaf, RowSparse) else leaf)
        squares += float(np.sum(np.square(values, dtype=np.promote_types(values.dtype, "f4"))))
    norm = math.sqrt(squares)
    scale = 1 / float(np.maximum(norm / limit, 1))
    scaled: tuple[Any, ...] = ()
    for leaf in leaves:
        if isinstance(leaf, RowSparse):
            scaled += (RowSparse(leaf.rows, leaf.values * scale, leaf.height),)
        else:
            scaled += (leaf * scale,)
    return with_leaves(grads, scaled), norm


def _number(value: Any) -> float:
    """A Python float, which leaves the arithmetic in the parameter's dtype."""
    return float(value.item() if isinstance(value, np.ndarray) else value)


def _dense(gradient: Any) -> Any:
    return gradient.to_dense() if isinstance(gradient, RowSparse) else gradient


def _checked(param: Any, grad: Any, **states: Any) -> tuple[Any, ...]:
    """For each array of `param`: it, its gradient and its states."""
    params = leaves_of(param)
    columns: tuple[Any, ...] = (params, leaves_of(grad, param))
    for weights, gradient in zip(params, columns[1], strict=True):
        check_state(weights, "param", weights)
        if isinstance(gradient, RowSparse):
            check_rows(gradient.rows, gradient.values, gradient.height, weights)
        else:
            check_gradient(gradient, weights)
    for name, tree in states.items():
        columns += (leaves_of(tree, param),)
        for weights, state in zip(params, columns[-1], strict=True):
            check_state(state, name, weights)
    return tuple(zip(*columns, strict=True))
