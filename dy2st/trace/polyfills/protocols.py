"""The steps of Python's protocols that call back into the user's code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dy2st.read import intrinsics
from dy2st.trace.polyfills.registry import polyfills


def forwarding(target: Callable[..., Any]) -> Callable[..., Any]:
    """A plain function for any callable, so that every capture starts in a frame."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    return forward


def calling(target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Compiled, it serves every target that its guards cannot tell apart."""
    return target(*args, **kwargs)


def attribute_or(owner: Any, name: str, default: Any) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        return default


def has_attribute(owner: Any, name: str) -> bool:
    try:
        getattr(owner, name)
    except AttributeError:
        return False
    return True


def attribute_with_fallback(getter: Any, fallback: Any, name: str) -> Any:
    try:
        return getter(name)
    except AttributeError:
        pass
    return fallback(name)


def construct(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    instance = cls.__new__(cls, *arguments, **keywords)
    if isinstance(instance, cls):
        type(instance).__init__(instance, *arguments, **keywords)
    return instance


def make_exception_from(value: Any, cause: Any) -> BaseException:
    exception = intrinsics.make_exception(value)
    made = None if cause is None else intrinsics.make_exception(cause)
    BaseException.__setattr__(exception, "__cause__", made)
    BaseException.__setattr__(exception, "__suppress_context__", True)
    return exception


@polyfills(BaseException.__str__)
def exception_text(exception: BaseException) -> str:
    arguments = exception.args
    if not arguments:
        return ""
    return str(arguments[0] if len(arguments) == 1 else arguments)


@polyfills(BaseException.__repr__)
def exception_repr(exception: BaseException) -> str:
    return f"{type(exception).__name__}({', '.join([repr(each) for each in exception.args])})"


@polyfills(KeyError.__str__)
def key_error_text(exception: KeyError) -> str:
    return repr(exception.args[0]) if len(exception.args) == 1 else exception_text(exception)


def print_as_text(values: tuple[Any, ...], options: dict[str, Any]) -> None:
    print(*[str(value) for value in values], **options)


def member_with_value(cls: Any, value: Any) -> Any:
    for member in cls:
        if member is value or member.value == value:
            return member
    return unknown_member(cls, value)


def unknown_member(cls: Any, value: Any) -> Any:
    return cls(value)


def in_error_state(modes: dict[str, Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    with np.errstate(**modes):
        return function(*args, **kwargs)


def next_or(iterator: Iterator[Any], default: Any) -> Any:
    for item in _Remaining(iterator):
        return item
    return default


class _Remaining:
    """Gives an iterator to `for` without calling its `__iter__`."""

    __slots__ = ("iterator",)

    def __init__(self, iterator: Iterator[Any]) -> None:
        self.iterator = iterator

    def __iter__(self) -> Iterator[Any]:
        return self.iterator


def unpack(iterable: Iterable[Any], count: int) -> tuple[Any, ...]:
    items: tuple[Any, ...] = ()
    for item in iterable:
        items += (item,)
        if len(items) > count:
            break
    return intrinsics.unpack(items, count)


def with_items(function: Any, leading: tuple[Any, ...], iterable: Any, *trailing: Any) -> Any:
    return function(*leading, list(iterable), *trailing)


def truth_of_call(function: Callable[..., Any], *arguments: Any) -> bool:
    return bool(function(*arguments))


def has_items(sized: Any) -> bool:
    return len(sized) > 0


def is_false(value: Any) -> bool:
    return not bool(value)


def first_implemented(name: str, left: Any, right: Any, *calls: tuple[Any, Any]) -> Any:
    """A binary operator: the first of its special methods that takes the operands."""
    if not calls:
        if name == "eq":
            return left is right
        if name == "ne":
            return left is not right
        return refused_operator(name, left, right)
    method, arguments = calls[0]
    result = method(*arguments)
    if result is not NotImplemented:
        return result
    return first_implemented(name, left, right, *calls[1:])


def turn_of_data(subject: Any, method: str, other: Any) -> Any:
    """A special method of an array, a number or a string, given an object that it may take."""
    if not intrinsics.has_special_method(subject, method):
        return NotImplemented
    return intrinsics.special_method(subject, method)(other)


def refused_operator(name: str, left: Any, right: Any) -> Any:
    """Raises Python's own error, at the price of asking the operands again."""
    return getattr(operator, name)(left, right)


@polyfills(object.__ne__)
def not_equal(left: Any, right: Any) -> Any:
    cls: Any = type(left)
    result = cls.__eq__(left, right)
    return result if result is NotImplemented else not result
