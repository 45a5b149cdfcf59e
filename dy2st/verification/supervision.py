"""The first calls that a script makes of its compiled functions, while it runs eagerly."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from dy2st.static.function import StaticFunction
from dy2st.static.gate import supervised_by
from dy2st.verification.calls import UNDER_TRIAL, Function, compilation

Check = Callable[[StaticFunction, tuple[Any, ...], dict[str, Any]], None]

_MOST_KINDS_OF_CALL = 3


@contextlib.contextmanager
def first_calls(check: Check) -> Iterator[None]:
    """`check` comes before each call with new types. It sees functions that are made meanwhile."""
    seen: dict[object, set[object]] = collections.defaultdict(set)

    def supervise(static: StaticFunction, call: Function, /, *args: Any, **kwargs: Any) -> Any:
        if not UNDER_TRIAL.get():
            target = static.__wrapped__
            kinds = seen[getattr(target, "__code__", type(target))]
            kind = (*map(_kind_of, (*args, *kwargs.values())), *kwargs)
            if kind not in kinds and len(kinds) < _MOST_KINDS_OF_CALL:
                kinds.add(kind)
                check(static, args, kwargs)
        return call(*args, **kwargs)

    with supervised_by(supervise), compilation(False):
        yield


def _kind_of(value: Any) -> object:
    return type(value), str(getattr(value, "dtype", "")), getattr(value, "ndim", None)
