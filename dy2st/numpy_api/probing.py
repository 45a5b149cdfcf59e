"""Host calls whose dtypes and structure come from the installed NumPy, asked with tiny arrays.

The composite adds what a probe cannot tell: the shape of each result, in symbolic sizes.
"""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.host import array_of, holds_stand_in, host, numeric_of
from dy2st.numpy_api.numbers import as_index, is_number
from dy2st.numpy_api.registry import Composite
from dy2st.numpy_api.traced import (
    SEQUENCES,
    ArrayLike,
    IntLike,
    Traced,
    TracedArray,
    TracedObject,
    class_of,
    size_of,
)
from dy2st_ops.builder import CertainFailure
from dy2st_ops.library.host import Effect, Unknown, leaves
from dy2st_ops.records import record
from dy2st_ops.sizes import Shape


@record(slots=False)
class Sampled:
    """An argument, and what the probe gets in its place because ones would not do."""

    value: Any
    example: Any


def operand(value: ArrayLike) -> Any:
    """A sequence as an array. A number stays one, since NumPy may promote it weakly."""
    is_sequence = isinstance(value, (*SEQUENCES, np.ndarray))
    return as_array(value) if is_sequence else value


def shape_of(value: Any) -> Shape:
    """The symbolic shape of what `operand` gave."""
    if isinstance(value, TracedArray):
        shape: Shape = value.value.type.shape
        return shape
    if is_number(value) or issubclass(class_of(value), np.generic):
        return ()
    raise Unsupported(f"a `{class_of(value).__name__}` is used as an array")


def sizes_from(shape: Any) -> tuple[IntLike, ...]:
    """The ints that a `shape` or `size` argument spells."""
    is_sequence = isinstance(shape, SEQUENCES) or shape_of(operand(shape))
    return tuple(map(as_index, shape if is_sequence else [shape]))


def symbolic(sizes: Iterable[IntLike]) -> Shape:
    return tuple(map(size_of, sizes))


def filled(value: Any, fill: float = 1, size: int = 1) -> Any:
    """A real number, scalar or array of the kind of `value`, with `size` elements on each axis."""
    if isinstance(value, TracedArray | np.ndarray):
        return np.full((size,) * value.ndim, fill, value.dtype)
    shape_of(value)  # refuses what is not numeric
    return class_of(value)(fill)


def delegate(
    function: Callable[..., Any],
    *arguments: Any,
    shapes: Sequence[Sequence[Any]] | None,
    effect: Effect = Effect.NONE,
    probe_size: int = 1,
    **keywords: Any,
) -> Any:
    """Call `function` at run time. `shapes` has one for each array or number that it returns.

    Without them, each size of the result is a new unknown.
    """
    returns = result_types(function, arguments, keywords, shapes, probe_size)
    return host(function, *actual((arguments, keywords)), returns=returns, effect=effect)


def result_types(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    shapes: Sequence[Sequence[Any]] | None,
    probe_size: int = 1,
) -> Any:
    """What `host` takes as `returns`."""
    arguments, keywords = _map_nest(lambda x: _example(x, probe_size), (arguments, keywords))
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            result = function(*arguments, **keywords)
    except TypeError as error:
        # Kinds and dtypes are the same in the real call, though an empty array may yet pass.
        raise CertainFailure(TypeError, str(error)) from error
    except Exception as error:
        raise Unsupported(f"`{function.__name__}` refuses such arguments: {error}") from error
    if shapes is None:
        numbers = itertools.count()
        shapes = [[Unknown(next(numbers)) for _ in np.shape(leaf)] for leaf in leaves(result)]
    return _typed(result, iter(shapes))


def actual(nest: Any) -> Any:
    """Arguments as the real call gets them."""
    return _map_nest(lambda leaf: leaf.value if isinstance(leaf, Sampled) else leaf, nest)


def folding(function: Callable[..., Any], composite: Composite) -> Composite:
    """`composite`, or the pure `function` itself where every argument is constant."""

    @functools.wraps(composite)
    def fold_or_capture(*arguments: Any, **keywords: Any) -> Any:
        chosen = composite if holds_stand_in((arguments, keywords)) else function
        return chosen(*arguments, **keywords)

    return fold_or_capture


def _map_nest(function: Callable[[Any], Any], nest: Any) -> Any:
    if type(nest) in (tuple, list):
        return type(nest)(_map_nest(function, item) for item in nest)
    if type(nest) is dict:
        return {key: _map_nest(function, item) for key, item in nest.items()}
    return function(nest)


def _example(value: Any, size: int) -> Any:
    if isinstance(value, Sampled):
        return value.example
    if isinstance(value, TracedObject):
        raise Unsupported(f"a run-time `{value.cls.__name__}` decides the type of a result")
    return filled(value, size=size) if isinstance(value, Traced | np.ndarray) else value


def _typed(result: Any, shapes: Iterator[Sequence[Any]]) -> Any:
    if isinstance(result, tuple | list):
        items = [_typed(item, shapes) for item in result]
        return getattr(result, "_make", type(result))(items)
    if result is None:
        return None
    shape = next(shapes, None)
    if shape is None or len(shape) != np.ndim(result):
        raise Unsupported("the shape of the result is not known for such arguments")
    if isinstance(result, np.ndarray):
        return array_of(result.dtype, shape)
    return numeric_of(result.dtype, ()) if isinstance(result, np.generic) else type(result)
