"""Questions about dtypes and classes. Capture knows the answers, so they cost nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_numeric
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    ArrayLike,
    Traced,
    TracedArray,
    TracedNumber,
    TracedScalar,
    class_of,
)
from dy2st_ops.library.host import leaves


def _look_alike(value: Any) -> Any:
    """A real value of the same class and dtype."""
    if isinstance(value, TracedArray):
        return np.zeros([1] * value.ndim, value.dtype)
    if isinstance(value, TracedNumber | TracedScalar):
        return value.cls()
    if any(isinstance(leaf, Traced) for leaf in leaves(value)):
        raise Unsupported("a dtype depends on a run-time value")
    return value


def _ask_numpy(question: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    keywords = {name: _look_alike(value) for name, value in keywords.items()}
    return question(*map(_look_alike, arguments), **keywords)


_QUESTIONS: tuple[Callable[..., Any], ...] = (
    *(np.dtype, np.finfo, np.iinfo, np.issubdtype, np.isdtype),
    *(np.promote_types, np.result_type, np.can_cast, np.common_type),
)
for _question in _QUESTIONS:
    implements(_question)(functools.partial(_ask_numpy, _question))


@implements(np.isscalar)
def isscalar(element: Any) -> bool:
    if isinstance(element, Traced):
        return isinstance(element, TracedNumber | TracedScalar) or element.cls is str
    return np.isscalar(element)


@implements(np.iterable)
def iterable(y: Any) -> bool:
    if isinstance(y, TracedArray):
        return y.ndim > 0
    return hasattr(y.cls, "__iter__") if isinstance(y, Traced) else np.iterable(y)


@implements(np.iscomplexobj)
def iscomplexobj(x: ArrayLike) -> bool:
    return class_of(x) is not str and x is not None and as_numeric(x).dtype.kind == "c"


@implements(np.isrealobj)
def isrealobj(x: ArrayLike) -> bool:
    return not iscomplexobj(x)
