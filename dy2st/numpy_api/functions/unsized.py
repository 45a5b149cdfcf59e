"""Rarer functions, which NumPy runs inside the program. Only that call tells their sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.probing import delegate
from dy2st.numpy_api.registry import implements, named
from dy2st.numpy_api.traced import Traced
from dy2st_ops.library.host import Effect

_NAMES = (
    *("bartlett", "blackman", "hamming", "hanning", "kaiser", "i0", "geomspace"),
    *("polyadd", "polysub", "polymul", "polyder", "polyint", "vander"),
    *("ediff1d", "unwrap", "trim_zeros", "sort_complex", "array_equiv", "asarray_chkfinite"),
    *("histogram2d", "packbits", "unpackbits"),
)


def _call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if isinstance(keywords.get("axis"), Traced):
        keywords["axis"] = operator.index(keywords["axis"])
    # Some give back a view of an argument, or the argument itself.
    return delegate(function, *arguments, **keywords, shapes=None, effect=Effect.SHARES)


def leave_to_numpy(*functions: Callable[..., Any]) -> None:
    """Register pure functions whose result has a dtype and a rank that no value decides."""
    for function in functions:
        implements(function)(functools.partial(_call, function))


leave_to_numpy(*named(np, *_NAMES))
