"""The fixed lists of what a saved program may use. They are part of the format: they only grow."""

from __future__ import annotations

import builtins
import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dy2st_ops.ir import Node
from dy2st_ops.library.host import Effect, Host, Operand
from dy2st_ops.library.numbers import Constant
from dy2st_ops.text.references import reference_to
from dy2st_runtime.saved.contents import leaves_of

_OPS = """
    block loop if jump exit fail require check
    constant undefined size_of arithmetic math to_number make_complex to_scalar
    ufunc select cast copy iota reduce arg_reduce accumulate matmul expand tile reduce_as
    slice index transpose reshape broadcast_to diagonal reinterpret component
    empty empty_like load store store_element stride_of is_contiguous same_object
    gather scatter nonzero host pack append
"""

# By their effect: what gives new values, what may give views, and what writes its first argument.
_FUNCTIONS: dict[Effect, dict[Any, str]] = {
    Effect.NONE: {
        builtins: "ascii bin bool complex float format hex int len oct pow repr round str",
        math: "ceil comb dist factorial floor frexp fsum gamma gcd hypot isqrt lcm ldexp lgamma"
        " modf nextafter perm remainder trunc ulp",
        operator: "contains eq mod ne",
        str: "join",
        np: "argpartition argsort array block choose column_stack concatenate convolve corrcoef"
        " correlate cov delete digitize dstack gradient histogram histogram_bin_edges hstack"
        " insert interp intersect1d iscomplexobj isin lexsort median nan_to_num nanmedian"
        " nanpercentile nanquantile pad partition percentile polyfit polyval quantile"
        " ravel_multi_index repeat resize round searchsorted setdiff1d setxor1d sort stack"
        " tril_indices triu_indices union1d unique unique_all unique_counts unique_inverse"
        " unique_values vstack",
        np.linalg: "cholesky cond det eig eigh eigvals eigvalsh inv lstsq matrix_power matrix_rank"
        " multi_dot norm pinv qr slogdet solve svd",
        np.fft: "fft fft2 fftfreq fftn fftshift ifft ifft2 ifftn ifftshift irfft irfft2 irfftn"
        " rfft rfft2 rfftfreq rfftn",
        np.ndarray: "tolist",
        np.ufunc: "accumulate reduce reduceat",
    },
    Effect.SHARES: {
        builtins: "list sorted tuple",
        operator: "add getitem mul",
        list: "copy",
        np: "asarray broadcast_arrays ravel",
        np.ndarray: "view",
        np.lib.stride_tricks: sliding_window_view.__name__,
    },
    Effect.WRITES_FIRST: {
        operator: "delitem setitem",
        list: "clear extend insert reverse sort",
        np: "place put putmask",
        np.ndarray: "partition sort",
    },
    Effect.ORDERED: {list: "pop"},
}

# Names are those that users write, so that they hold when a library moves a function.
_PREFIXES = {str: "builtins.str", list: "builtins.list", operator: "operator"}
_PREFIXES |= {np.ndarray: "numpy.ndarray", np.ufunc: "numpy.ufunc"}
_ERRORS = (np.linalg.LinAlgError, np.exceptions.AxisError)

# With these arguments a function writes to an operand. Functions written in C may not tell their
# signature, so this has the position of `out` or `overwrite_input` too.
_WRITING_KEYWORDS = ("out", "overwrite_input", "copy", "like")
_WRITING_POSITIONS: dict[Any, tuple[int, ...]] = {
    np.nan_to_num: (1,),
    **dict.fromkeys((np.choose, np.concatenate, np.round, np.stack), (2,)),
    **dict.fromkeys((np.median, np.nanmedian), (2, 3)),
    **dict.fromkeys((np.percentile, np.quantile, np.nanpercentile, np.nanquantile), (3, 4)),
    **dict.fromkeys((np.ufunc.accumulate, np.ufunc.reduce), (4,)),
    **{getattr(np.fft, name): (4,) for name in _FUNCTIONS[Effect.NONE][np.fft].split()},
    np.ufunc.reduceat: (5,),
}

_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.number, np.bool_)


@functools.cache
def _functions() -> dict[str, tuple[Any, Effect]]:
    return {
        f"{_PREFIXES.get(home) or home.__name__}.{name}": (getattr(home, name), effect)
        for effect, homes in _FUNCTIONS.items()
        for home, names in homes.items()
        for name in names.split()
    }


@functools.cache
def _named() -> dict[str, Any]:
    """The functions, NumPy's ufuncs and scalar types, and the usual exceptions."""
    named = {name: function for name, (function, _) in _functions().items()}
    for name, value in vars(np._core.umath).items():  # type: ignore[attr-defined]
        if isinstance(value, np.ufunc) and name == value.__name__ and not name.startswith("_"):
            named[f"numpy.{name}"] = value
    for cls in (*vars(builtins).values(), *_ERRORS, *np.sctypeDict.values()):
        if isinstance(cls, type) and issubclass(cls, Exception | np.number | np.bool_):
            named[reference_to(cls)] = cls
    return named


@functools.cache
def _names() -> dict[int, str]:
    return {id(value): name for name, value in _named().items()}


def resolve(name: str) -> Any:
    """Raises LookupError for a name that is not on the lists."""
    return _named()[name]


def name_of(value: Any) -> str:
    """The reverse of `resolve`."""
    return _names()[id(value)]


def nearest_error(cls: type[BaseException]) -> type[Exception]:
    """The class itself, or the first of its bases that a file can name."""
    return next((base for base in cls.__mro__ if id(base) in _names()), Exception)


def is_plain(value: Any) -> bool:
    """Whether a file can hold it as a constant."""
    return isinstance(value, _PLAIN) and type(value).__module__ in ("builtins", "numpy")


def objection_to(node: Node) -> str | None:
    """Why a file cannot hold a node, if it cannot."""
    op: Any = node.op
    if op.name not in _OPS.split():
        return f"a saved program cannot use `{op.name}`"
    if isinstance(op, Host):
        return _objection_to_call(op)
    if isinstance(op, Constant) and not (is_plain(op.value) or type(op.value) is np.ndarray):
        return f"a saved program cannot hold a `{type(op.value).__name__}`"
    for attribute in vars(op).values():
        if isinstance(attribute, np.ufunc | type) and id(attribute) not in _names():
            return f"a saved program cannot use `{reference_to(attribute)}`"
    return None


def _objection_to_call(call: Host) -> str | None:
    name = _names().get(id(call.function), "")
    is_conversion = isinstance(call.function, type) and issubclass(call.function, np.generic)
    if name not in _functions() and not (name and is_conversion):
        return f"a saved program cannot call `{reference_to(call.function)}`"
    _, effect = _functions().get(name, (None, Effect.NONE))
    is_declared = call.effect is effect and call.arguments[:1] == (Operand(0),)
    if effect in (Effect.WRITES_FIRST, Effect.ORDERED) and not is_declared:
        return f"`{name}` writes to its first operand, and the program does not say so"
    given: dict[Any, Any] = {**dict(enumerate(call.arguments)), **call.keywords}
    writing = *_WRITING_KEYWORDS, *_WRITING_POSITIONS.get(call.function, ())
    # To `nan_to_num`, None is a `copy` that is not needed.
    harmless = True if call.function is np.nan_to_num else None
    if any(given.get(key, harmless) is not harmless for key in writing):
        return f"a saved program cannot let `{name}` write to an argument"
    for _, leaf in leaves_of((call.arguments, call.keywords)):
        if callable(leaf) and not (isinstance(leaf, np.ufunc | type) and id(leaf) in _names()):
            return f"a saved program cannot pass `{reference_to(leaf)}` to `{name}`"
    return None
