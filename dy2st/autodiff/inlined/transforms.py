"""`grad`, `value_and_grad`, `vjp` and `stop_gradient`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.autodiff.inlined.row_sparse import RowSparse
from dy2st.autodiff.primitives import constant, detached, outermost_span, pull, refuse, watch
from dy2st.autodiff.standalone import in_one_graph
from dy2st.autodiff.trees import leaves_of, with_changes, with_leaves

Function = Callable[..., Any]


def grad(fn: Function, argnums: int | tuple[int, ...] = 0, *, has_aux: bool = False) -> Function:
    """The gradient of a function that returns a real scalar, by the arguments at `argnums`.

    With `has_aux`, `fn` returns `(loss, aux)` and the new function `(gradient, aux)`.
    """
    positions = _checked(fn, argnums)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = in_one_graph(_differentiate, fn, positions, has_aux, args, kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def value_and_grad(
    fn: Function, argnums: int | tuple[int, ...] = 0, *, has_aux: bool = False
) -> Function:
    """Like `grad`, but the new function returns what `fn` does and then the gradient."""
    positions = _checked(fn, argnums)

    def value_and_gradient(*args: Any, **kwargs: Any) -> Any:
        return in_one_graph(_differentiate, fn, positions, has_aux, args, kwargs)

    return value_and_gradient


def vjp(fn: Function, *primals: Any) -> tuple[Any, Function]:
    """`fn(*primals)`, and a function from a cotangent of that to a gradient for each primal.

    The pullback runs `fn` again, so `fn` may have no effects.
    """
    point = _copied(primals)
    value = in_one_graph(_evaluate, fn, point)
    expected = _copied(value)

    def pullback(cotangent: Any) -> Any:
        return in_one_graph(_pull_back, fn, point, expected, cotangent)

    return value, pullback


def stop_gradient(x: Any) -> Any:
    """The same values, as constants to every gradient that is being taken.

    Float arrays are copied, with a gradient or without, so that a later write acts alike in both.
    """
    leaves: tuple[Any, ...] = ()
    if outermost_span() is None:
        for leaf in leaves_of(x):
            leaves += (leaf.copy("K") if isinstance(leaf, np.ndarray) and is_float(leaf) else None,)
        return with_changes(x, leaves)
    for leaf in leaves_of(x):
        leaves += (detached(leaf) if is_float(leaf) else leaf,)
    return with_leaves(x, leaves)  # another attribute of a dataclass could carry a gradient on


def is_float(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fc"
    return isinstance(value, (float, complex, np.inexact))


def _checked(fn: Function, argnums: Any) -> Any:
    if not callable(fn):
        raise TypeError(f"a gradient needs something to call, not a {type(fn).__name__}")
    positions = tuple(argnums) if isinstance(argnums, (list, tuple)) else (argnums,)
    for position in positions:
        if not isinstance(position, int):
            raise TypeError(f"argnums is an int or a tuple of ints, not {argnums!r}")
    return argnums if isinstance(argnums, int) else positions


def _differentiate(fn: Function, argnums: Any, has_aux: bool, args: Any, kwargs: Any) -> Any:
    argnums = constant(argnums)
    positions: tuple[int, ...] = ()
    primals: tuple[Any, ...] = ()
    for position in argnums if isinstance(argnums, tuple) else (argnums,):
        if not -len(args) <= position < len(args) or position % len(args) in positions:
            refuse(fn, TypeError, "argnums must name different positional arguments", args)
        positions += (position % len(args),)
        primals += (args[position],)
    span, inputs = _watched(fn, primals)
    for position, primal in zip(positions, with_leaves(primals, inputs), strict=True):
        args = (*args[:position], primal, *args[position + 1 :])

    value = fn(*args, **kwargs)

    if has_aux and not (isinstance(value, (tuple, list)) and len(value) == 2):
        refuse(fn, TypeError, "with has_aux, the result must be a pair; it is {}", value)
    loss = _as_loss(fn, value[0] if has_aux else value)
    gradients = _arranged(primals, inputs, pull(span, fn, inputs, (loss,), (1.0,), False))
    return value, gradients if isinstance(argnums, tuple) else gradients[0]


def _evaluate(fn: Function, primals: tuple[Any, ...]) -> Any:
    return fn(*_copied(primals))


def _pull_back(fn: Function, primals: tuple[Any, ...], expected: Any, cotangent: Any) -> Any:
    span, inputs = _watched(fn, primals)
    value = fn(*with_leaves(primals, inputs))
    outputs: tuple[Any, ...] = ()
    seeds: tuple[Any, ...] = ()
    columns = leaves_of(value), leaves_of(expected, value), leaves_of(cotangent, value)
    for output, earlier, seed in zip(*columns, strict=True):
        if is_float(output) and seed is not None:
            if _has_moved(output, earlier):
                complaint = "the function gives another result than when `vjp` called it"
                refuse(fn, ValueError, complaint + ": pass what has changed as a primal", None)
            if np.shape(seed) != np.shape(output):
                refuse(fn, ValueError, "a cotangent needs the shape of its output, {}", output)
            outputs += (output,)
            seeds += (seed,)
    if not outputs:
        refuse(fn, TypeError, "no float output has a cotangent: the result is {}", value)
    return _arranged(primals, inputs, pull(span, fn, inputs, outputs, seeds, True))


def _has_moved(value: Any, earlier: Any) -> Any:
    """By more than another order of summing can explain."""
    size = np.abs(earlier)
    slack = np.finfo(size.dtype).eps ** 0.5 * (1 + np.max(size, initial=0))
    return np.shape(value) != np.shape(earlier) or np.any(np.abs(value - earlier) > slack)


def _watched(fn: Function, primals: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    leaves = leaves_of(primals)
    for leaf in leaves:
        if not is_float(leaf):
            complaint = "only floats have gradients, and an input is {}. Convert it to float"
            refuse(fn, TypeError, complaint + ", or pass it outside `argnums`.", leaf)
    return watch(leaves)


def _as_loss(fn: Function, value: Any) -> Any:
    """One type for all paths, so that they merge before the backward sweep."""
    if not is_float(value) or np.ndim(value) or np.iscomplexobj(value):
        complaint = "a gradient needs a real float scalar, and the result is {}."
        refuse(fn, TypeError, complaint + " Sum it, or use `vjp`.", value)
    return float(value)


def _arranged(primals: Any, inputs: tuple[Any, ...], gradients: tuple[Any, ...]) -> Any:
    leaves: tuple[Any, ...] = ()
    for watched, gradient in zip(inputs, gradients, strict=True):
        if isinstance(gradient, tuple):
            gradient = RowSparse(gradient[0], gradient[1], len(watched))
        leaves += (gradient,)
    return with_leaves(primals, leaves)


def _copied(tree: Any) -> Any:
    leaves: tuple[Any, ...] = ()
    for leaf in leaves_of(tree):
        leaves += (leaf.copy("K") if isinstance(leaf, np.ndarray) else leaf,)
    return with_leaves(tree, leaves)
