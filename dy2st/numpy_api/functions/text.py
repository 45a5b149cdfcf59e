"""Printing and formatting. Python makes the text at run time, from the values of that moment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.probing import folding
from dy2st.numpy_api.registry import Composite, implements, method
from dy2st.numpy_api.traced import TracedObject
from dy2st_ops.library.host import Effect

_STR_METHODS: dict[type, tuple[str, ...]] = {
    str: (
        *("format", "join", "replace", "lower", "upper", "title", "capitalize"),
        *("strip", "lstrip", "rstrip", "removeprefix", "removesuffix"),
        *("center", "ljust", "rjust", "zfill"),
    ),
    bool: ("startswith", "endswith", "isdigit", "isalpha", "isalnum", "isspace"),
    int: ("count", "find", "rfind", "index"),
}


@implements(print)
def print_values(
    *values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: Any = False
) -> None:
    if file is not None and not isinstance(file, TracedObject):
        raise Unsupported("`print` to a file is not supported", "print to the standard output")
    options = {"sep": sep, "end": end, "file": file, "flush": flush}
    host(print, values, options, returns=None, effect=Effect.ORDERED)


def _hosted(function: Callable[..., Any], returns: type) -> Composite:
    def call(*arguments: Any, **keywords: Any) -> Any:
        return host(function, arguments, keywords, returns=returns)

    return call


_function: Callable[..., Any]
for _function in (format, str, repr, ascii, bin, oct, hex, chr):
    implements(_function)(folding(_function, _hosted(_function, str)))
implements(ord)(folding(ord, _hosted(ord, int)))
for _function in (np.array2string, np.array_str, np.array_repr):
    implements(_function)(_hosted(_function, str))
for _returns, _names in _STR_METHODS.items():
    for _name in _names:
        _function = getattr(str, _name)
        implements(_function)(method(_name, str)(folding(_function, _hosted(_function, _returns))))
