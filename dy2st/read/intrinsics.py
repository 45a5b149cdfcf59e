"""The functions that flow calls where Python has syntax but no builtin.

The tracer knows the first group by name. It inlines the rest as it would a user's code, so those
keep to plain Python. Errors are worded as the running interpreter words them.
"""

from __future__ import annotations

import enum
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any


class _Absent(enum.Enum):
    """An enum, so that capture knows it by its identity wherever it turns up."""

    MISSING = enum.auto()


MISSING: Any = _Absent.MISSING


def build_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def build_list(*items: Any) -> list[Any]:
    return list(items)


def build_set(*items: Any) -> set[Any]:
    return set(items)


def build_dict(*keys_and_values: Any) -> dict[Any, Any]:
    return dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))


def build_string(*parts: str) -> str:
    return "".join(parts)


def merge_mapping(into: dict[Any, Any], mapping: Any) -> None:
    into |= {**mapping}


def unpack(iterable: Iterable[Any], count: int) -> tuple[Any, ...]:
    if type(iterable) is tuple and len(iterable) == count:
        return iterable
    items = tuple(itertools.islice(_iterate_to_unpack(iterable), count + 1))
    if len(items) < count:
        raise ValueError(f"not enough values to unpack (expected {count}, got {len(items)})")
    if len(items) == count:
        return items
    if sys.version_info >= (3, 14) and type(iterable) in (list, tuple, dict):
        raise ValueError(f"too many values to unpack (expected {count}, got {len(iterable)})")
    raise ValueError(f"too many values to unpack (expected {count})")


def unpack_starred(iterable: Iterable[Any], before: int, after: int) -> tuple[Any, ...]:
    items = list(_iterate_to_unpack(iterable))
    end = len(items) - after
    if end < before:
        counts = f"expected at least {before + after}, got {len(items)}"
        raise ValueError(f"not enough values to unpack ({counts})")
    return (*items[:before], items[before:end], *items[end:])


def is_iterable(value: Any) -> bool:
    """In C a `__getitem__` need not be a sequence's, as a NumPy scalar's is not."""
    try:
        return has_special_method(value, "__iter__") or iter(value) is not None
    except TypeError:
        return False


def _iterate_to_unpack(iterable: Any) -> Iterator[Any]:
    if not is_iterable(iterable):
        [] = iterable  # raises
    iterator: Iterator[Any] = iter(iterable)
    return iterator


def merge_keywords(into: dict[str, Any], mapping: Any) -> None:
    if not hasattr(mapping, "keys"):
        raise TypeError(f"argument after ** must be a mapping, not {type(mapping).__name__}")
    for key in list(mapping.keys()):
        if key in into:
            raise TypeError(f"got multiple values for keyword argument '{key}'")
        into[key] = mapping[key]


def exception_matches(exception: BaseException, classes: Any) -> bool:
    candidates = classes if isinstance(classes, tuple) else (classes,)
    if not all(map(_is_exception_class, candidates)):
        raise TypeError("catching classes that do not inherit from BaseException is not allowed")
    # An `except` clause does not consult `__instancecheck__`.
    return any(type.__subclasscheck__(candidate, type(exception)) for candidate in candidates)


def make_exception(class_or_instance: Any) -> BaseException:
    return _instantiate(class_or_instance, "exceptions must derive from BaseException")


def make_exception_from(class_or_instance: Any, cause: Any) -> BaseException:
    exception = make_exception(class_or_instance)
    if cause is not None:
        cause = _instantiate(cause, "exception causes must derive from BaseException")
    BaseException.__dict__["__cause__"].__set__(exception, cause)  # even if its class is frozen
    return exception


def _is_exception_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _instantiate(class_or_instance: Any, complaint: str) -> BaseException:
    exception = class_or_instance() if _is_exception_class(class_or_instance) else class_or_instance
    if not isinstance(exception, BaseException):
        raise TypeError(complaint)
    return exception


def inherited(cls: type, name: str) -> Any:
    """What a class gives its instances, or MISSING. `getattr` would also ask its metaclass."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def has_special_method(obj: Any, name: str) -> bool:
    return inherited(type(obj), name) is not MISSING


def special_method(obj: Any, name: str) -> Any:
    """Bound, and looked up on the type. One that is missing is taken for a context manager's."""
    if (method := inherited(type(obj), name)) is not MISSING:
        bind = getattr(type(method), "__get__", None)
        return method if bind is None else bind(method, obj, type(obj))
    with obj:  # raises
        raise AssertionError(f"{name} was not found, yet the object is a context manager")


def import_from(module: Any, name: str) -> Any:
    value = getattr(module, name, MISSING)
    if value is not MISSING:
        return value
    # The statement itself looks further, in `sys.modules`, and words the error.
    namespace = {"__builtins__": {"__import__": lambda *_: module}}
    exec(f"from module import {name} as value", namespace)
    return namespace["value"]


# `yield from`. Each step gives (False, the delegate's item) or (True, its result).


def send_to_delegate(delegate: Any, value: Any) -> tuple[bool, Any]:
    try:
        return False, next(delegate) if value is None else delegate.send(value)
    except StopIteration as stop:
        return True, stop.value


def throw_into_delegate(delegate: Any, exception: BaseException) -> tuple[bool, Any]:
    if isinstance(exception, GeneratorExit):
        if hasattr(delegate, "close"):
            delegate.close()
        raise exception
    if not hasattr(delegate, "throw"):
        raise exception
    try:
        return False, delegate.throw(exception)
    except StopIteration as stop:
        return True, stop.value


# `match`. A pattern gives a tuple of the values for its subpatterns, or None.

_MATCH_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)


def is_sequence(subject: Any) -> bool:
    return isinstance(subject, Sequence) and not isinstance(subject, (str, bytes, bytearray))


def is_mapping(subject: Any) -> bool:
    return isinstance(subject, Mapping)


def match_keys(subject: Any, keys: tuple[Any, ...]) -> tuple[Any, ...] | None:
    values: list[Any] = []
    for key in keys:
        if key in keys[: len(values)]:
            raise ValueError(f"mapping pattern checks duplicate key ({key!r})")
        value = subject.get(key, MISSING)
        if value is MISSING:
            return None
        values.append(value)
    return tuple(values)


def remaining_items(subject: Any, keys: tuple[Any, ...]) -> dict[Any, Any]:
    rest = {**subject}
    for key in keys:
        del rest[key]
    return rest


def match_class(
    subject: Any, cls: Any, positional: int, keywords: tuple[str, ...]
) -> tuple[Any, ...] | None:
    if not isinstance(cls, type):
        match subject:
            case cls():  # raises
                pass
    if not isinstance(subject, cls):
        return None
    values = []
    names = keywords
    if positional:
        matches_itself = not hasattr(cls, "__match_args__") and issubclass(cls, _MATCH_THEMSELVES)
        if matches_itself:
            _check_positional_count(cls, 1, positional)
            values.append(subject)
        else:
            names = _positional_names(cls, positional) + keywords
    seen = []
    for name in names:
        if name in seen:
            raise TypeError(f"{cls.__name__}() got multiple sub-patterns for attribute {name!r}")
        seen.append(name)
        value = getattr(subject, name, MISSING)
        if value is MISSING:
            return None
        values.append(value)
    return tuple(values)


def _positional_names(cls: type, count: int) -> tuple[str, ...]:
    names = getattr(cls, "__match_args__", ())
    if type(names) is not tuple:
        kind = type(names).__name__
        raise TypeError(f"{cls.__name__}.__match_args__ must be a tuple (got {kind})")
    _check_positional_count(cls, len(names), count)
    for name in names[:count]:
        if type(name) is not str:
            raise TypeError(f"__match_args__ elements must be strings (got {type(name).__name__})")
    return names[:count]


def _check_positional_count(cls: type, allowed: int, given: int) -> None:
    if given > allowed:
        patterns = "sub-pattern" if allowed == 1 else "sub-patterns"
        raise TypeError(f"{cls.__name__}() accepts {allowed} positional {patterns} ({given} given)")
