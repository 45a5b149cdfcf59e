"""A pure builtin whose arguments are all constant runs at capture."""

from __future__ import annotations

import enum
import math
import operator
import types
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.releases import pass_on_deprecations
from dy2st.trace.enum_hooks import refusing_hooks
from dy2st.trace.models import DECLINED
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.values import Source, parts_of, with_parts

_IMMUTABLE = (bool, int, float, complex, str, bytes, frozenset)
_PLAIN = (*_IMMUTABLE, np.number, np.bool_, np.dtype, type, types.UnionType, enum.Enum)
_NOT_FOLDED = ("call", "setitem", "delitem", "attrgetter", "itemgetter", "methodcaller")

_PURE: frozenset[object] = frozenset(
    [
        *_IMMUTABLE,
        *(abs, all, any, ascii, bin, chr, divmod, format, hash, hex, len),
        *(max, min, oct, ord, pow, repr, round, sorted, sum),
        *(getattr(operator, name) for name in operator.__all__ if name not in _NOT_FOLDED),
        *(enum.Enum.__format__, enum.Enum.__repr__, enum.Enum.__str__),
        *(function for function in vars(math).values() if callable(function)),
        *(
            method
            for cls in (*_IMMUTABLE, np.dtype)
            for name, method in vars(cls).items()
            if callable(method) and name not in ("__iter__", "__new__")
        ),
    ]
)


def fold(tracer: Tracer, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if callee not in _PURE and not isinstance(callee, enum.EnumMeta):
        return DECLINED
    values = _plain(tracer, (*arguments, *keywords.values()))
    is_watched = any(tracer.state.error_states) and values is not DECLINED
    if values is DECLINED or (is_watched and any(isinstance(v, np.generic) for v in values)):
        return DECLINED
    named = dict(zip(keywords, values[len(arguments) :], strict=True))
    try:
        with np.errstate(all="ignore"):
            with refusing_hooks(callee, values):
                result = pass_on_deprecations(callee, *values[: len(arguments)], **named)
            return tracer.adopt(result)
    except Unsupported:
        return DECLINED  # a polyfill may inline the hook
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Raised(error) from None


def _plain(tracer: Tracer, value: Any) -> Any:
    """`value` as a real constant, if it is one that runs none of the user's code."""
    if isinstance(value, Source):
        value = tracer.resolve(value)
    if type(value) not in (tuple, slice):
        return value if value is None or value is ... or isinstance(value, _PLAIN) else DECLINED
    parts = []
    for part in parts_of(value):
        parts.append(_plain(tracer, part))
        if parts[-1] is DECLINED:
            return DECLINED
    return with_parts(value, parts)
