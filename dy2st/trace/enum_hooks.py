"""An enum's member is a constant, but a special method that the user gave it may not be pure.

So capture inlines such a hook, as it does any object's, and lets no builtin run one.
"""

from __future__ import annotations

import contextlib
import enum
import inspect
import itertools
import sys
import types
from collections.abc import Iterator
from typing import Any, NoReturn

from dy2st.numpy_api.capture import Unsupported
from dy2st.trace.libraries import is_library_class, is_library_object

_MADE_BY_DATACLASSES = "__create_fn__."
_RUN_BY_A_CLASS_STATEMENT = {"__prepare__", "__new__", "__init__"}


def has_hook(value: Any, *names: str) -> bool:
    """Whether it is a member, and the user wrote one of these methods for it."""
    return isinstance(value, enum.Enum) and not _hooks(type(value)).keys().isdisjoint(names)


def has_missing_hook(cls: type) -> bool:
    return "_missing_" in _hooks(cls)


def refusal_of_enum(cls: type) -> Unsupported | None:
    """For an enum of which not even the members can be constants."""
    if not isinstance(cls, enum.EnumMeta):
        return None
    if issubclass(cls, tuple):  # capture takes tuples apart, and could not put a member together
        return Unsupported("the members of an enum are tuples", "keep the tuple in its `value`")
    if _hooks(type(cls)).keys() - _RUN_BY_A_CLASS_STATEMENT:
        return Unsupported("the metaclass of an enum has special methods", "use `enum.EnumMeta`")
    return None


@contextlib.contextmanager
def refusing_hooks(*data: Any) -> Iterator[None]:
    """Stops the block before it enters a hook of an enum in `data`.

    Only the builtins know which ones they call, so a profile function watches them. It cannot
    watch a hook that is no plain function, such as a cached one.
    """
    hooks = [hook for cls in set(_enums_in(data)) for hook in _hooks(cls).values()]
    if not hooks:
        yield
        return
    if sys.getprofile() is not None or not all(map(inspect.isfunction, hooks)):
        _refuse()
    codes, entered = {hook.__code__ for hook in hooks}, []

    def watch(frame: types.FrameType, event: str, argument: Any) -> None:
        if event == "call" and frame.f_code in codes:
            entered.append(frame.f_code)
            _refuse()

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
        if entered:  # the caller may have caught the refusal, or made another error of it
            _refuse()


def _refuse() -> NoReturn:
    raise Unsupported("a builtin calls a special method of an enum", "use the member's `value`")


def _enums_in(data: Any) -> Iterator[type]:
    if isinstance(data, enum.Enum | enum.EnumMeta):
        yield data if isinstance(data, type) else type(data)
    elif isinstance(data, slice):
        yield from _enums_in((data.start, data.stop, data.step))
    elif isinstance(data, tuple | list | set | frozenset | dict):
        for part in data.items() if isinstance(data, dict) else data:
            yield from _enums_in(part)


def _hooks(cls: type) -> dict[str, Any]:
    found = {}
    for base in itertools.filterfalse(is_library_class, reversed(cls.__mro__)):
        for name, method in vars(base).items():
            function = method.__func__ if isinstance(method, classmethod | staticmethod) else method
            if (name.startswith("__") or name == "_missing_") and _is_users(function):
                found[name] = function
    return found


def _is_users(method: Any) -> bool:
    """Whether the user wrote it, or anything that it wraps."""
    if isinstance(method, type) or not (callable(method) or hasattr(method, "__get__")):
        return False
    return not _is_provided(inspect.unwrap(method, stop=lambda layer: not _is_provided(layer)))


def _is_provided(layer: Any) -> bool:
    if inspect.isfunction(layer):
        is_made = layer.__code__.co_qualname.startswith(_MADE_BY_DATACLASSES)
        if is_made or layer.__globals__.get("__name__") == "dataclasses":
            return True
    return is_library_object(layer)
