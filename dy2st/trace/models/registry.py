"""Which model stands for which builtin.

A model takes the tracer and the call's arguments, which may be unread. It gives a value, a
`TailCall`, an `Activation`, or `DECLINED` to leave the call to a polyfill or a composite.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from dy2st.trace.libraries import identity_of

_Model = TypeVar("_Model", bound=Callable[..., Any])

DECLINED: Any = object()
MODELS: dict[object, Callable[..., Any]] = {}


def models(*functions: object) -> Callable[[_Model], _Model]:
    def register(model: _Model) -> _Model:
        MODELS.update(dict.fromkeys(map(identity_of, functions), model))
        return model

    return register
