"""Reads what stands inside a line: sizes, types and the attributes of ops."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import re
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

import numpy as np

from dy2st_ops.library.host import Effect, Operand, Unknown
from dy2st_ops.relations import Comparison, Relation
from dy2st_ops.sizes import FUNCTIONS, Size, symbol, terms_of, weight_of
from dy2st_ops.text.printer import dtype_name
from dy2st_ops.text.tokens import Line
from dy2st_ops.types import (
    DTYPES,
    NUMBER_DTYPES,
    Array,
    DType,
    Number,
    Object,
    Scalar,
    Type,
    is_supported,
)

MOST_NESTED_TERMS = 64
MOST_ATOMS = 4096
MOST_FACTORS = 16  # a proof about a product may double in cost with each factor

_DTYPES = {dtype_name(dtype): dtype for dtype in DTYPES}
_NUMBER_KINDS = {kind.__name__: kind for kind in NUMBER_DTYPES}
_COMPARISONS = {comparison.value: comparison for comparison in Comparison}
_WORDS = {"None": None, "True": True, "False": False, "Ellipsis": ...}
_FLOAT_WORDS = {"inf": math.inf, "nan": float("nan")}


def _dtype(name: str) -> DType:
    if not re.fullmatch(r"[<>|]?[A-Za-z]+\d{0,4}", name):
        raise ValueError(f"{name!a} is not a plain dtype")
    return np.dtype(name)


def _array(dtype: DType, shape: tuple[int, ...], elements: list[Any]) -> Any:
    if not isinstance(dtype, np.dtype) or not is_supported(dtype):
        raise ValueError("the dtype of an array must be numeric")
    if not all(type(element) in NUMBER_DTYPES for element in elements):
        raise ValueError("the elements of an array must be numbers")
    with np.errstate(all="ignore"):
        return np.array(elements, dtype).reshape(shape)


def _scalar(dtype: DType, value: Any) -> Any:
    return _array(dtype, (), [value])[()]


_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "array": _array,
    "complex": complex,
    "dict": lambda *items: dict(items),
    "dtype": _dtype,
    "operand": lambda position: Operand(operator.index(position)),
    "range": range,
    "slice": slice,
    **{name: functools.partial(_scalar, dtype) for name, dtype in _DTYPES.items()},
}


class TermReader:
    """`symbols` has those in scope. A new name that is a whole size of a type defines one."""

    def __init__(
        self, line: Line, symbols: MutableMapping[str, Size], resolve: Callable[[str], Any]
    ) -> None:
        self._line = line
        self._symbols = symbols
        self._resolve = resolve
        self._depth = 0

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_NESTED_TERMS:
            self._line.fail(f"terms are nested more than {MOST_NESTED_TERMS} deep")
        yield
        self._depth -= 1

    def type(self, *, defines: bool = True) -> Type:
        line = self._line
        read_only = line.skip("const")
        name = line.take("name", "a type")
        if name in _DTYPES and line.skip("["):
            shape = line.items(lambda: self._size_in_type(0, defines), "]")
            strides = None
            if line.skip("<"):
                strides = tuple(line.items(lambda: self._stride(defines), ">"))
                if len(strides) != len(shape):
                    line.fail(f"an array with {len(shape)} axes has {len(strides)} strides")
            return Array(_DTYPES[name], tuple(shape), strides, read_only)
        if read_only:
            line.fail("only an array can be `const`")
        if name == "int":
            line.expect("[")
            size = self._size_in_type(None, defines)
            line.expect("]")
            return Number(int, size)
        if name in _NUMBER_KINDS:
            return Number(_NUMBER_KINDS[name])
        if name in _DTYPES:
            return Scalar(_DTYPES[name])
        return Object() if name == "object" else line.fail(f"unknown type `{name}`")

    def _stride(self, defines: bool) -> Any:
        return None if self._line.skip("?") else self._size_in_type(None, defines)

    def _size_in_type(self, usual_least: int | None, defines: bool) -> Any:
        line = self._line
        if not defines and line.skip("?"):
            return Unknown(line.integer(), self._least(usual_least))
        kind, name = line.next
        if not defines or kind != "name" or name in self._symbols or name in FUNCTIONS:
            return self._size()
        line.expect(name)
        if line.next.text in ("+", "-", "*", "("):
            line.fail(f"the size `{name}` is not defined here")
        self._symbols[name] = symbol(self._least(usual_least), name)
        return self._symbols[name]

    def _least(self, usual: int | None) -> int | None:
        if not self._line.skip(">="):
            return usual
        return None if self._line.skip("?") else self._line.integer()

    def _size(self) -> Size:
        line = self._line
        total = self._product() * -1 if line.skip("-") else self._product()
        while line.next.text in ("+", "-"):
            sign = 1 if line.take("mark", "a sign") == "+" else -1
            total = self._bounded(total + sign * self._product())
        return total

    def _product(self) -> Size:
        product = self._factor()
        while self._line.skip("*"):
            factor = self._factor()
            if len(terms_of(product)) * len(terms_of(factor)) > MOST_ATOMS:
                self._line.fail("a size is too large")
            product = self._bounded(product * factor)
        return product

    def _factor(self) -> Size:
        line = self._line
        if line.next.kind == "integer":
            return line.integer()
        name = line.take("name", "a size")
        if name in FUNCTIONS:
            line.expect("(")
            with self._nested():
                arguments = line.items(self._size, ")")
            if not 0 < len(arguments) <= MOST_NESTED_TERMS:
                line.fail(f"`{name}` cannot take {len(arguments)} sizes")
            return self._bounded(self._built(name, FUNCTIONS[name], arguments))
        if name not in self._symbols:
            line.fail(f"the size `{name}` is not defined here")
        return self._symbols[name]

    def _bounded(self, size: Size) -> Size:
        if weight_of(size) > MOST_ATOMS or max(map(len, terms_of(size))) > MOST_FACTORS:
            self._line.fail("a size is too large")
        return size

    def attribute(self) -> Any:
        line = self._line
        kind, text = line.next
        if kind == "string":
            return line.string()
        if kind == "reference":
            return self._reference(line.take(kind, "a reference")[1:])
        if kind in ("integer", "float") or text == "-" or text in _FLOAT_WORDS:
            return -self._magnitude() if line.skip("-") else self._magnitude()
        with self._nested():
            if line.skip("("):
                return tuple(line.items(self.attribute, ")"))
            if line.skip("["):
                return line.items(self.attribute, "]")
            name = line.take("name", "an attribute")
            if name in _DTYPES and line.next.text != "(":
                return _DTYPES[name]
            return _WORDS[name] if name in _WORDS else self._call(name)

    def _magnitude(self) -> float:
        line = self._line
        if line.next.kind == "integer":
            return line.integer()
        if line.next.text in _FLOAT_WORDS:
            return _FLOAT_WORDS[line.take("name", "a number")]
        return float(line.take("float", "a number"))

    def _reference(self, name: str) -> Any:
        try:
            return self._resolve(name)
        except LookupError:
            self._line.fail(f"`{name}` is not a function or a class that may be used here")

    def _call(self, name: str) -> Any:
        line = self._line
        if name in _CONSTRUCTORS:
            line.expect("(")
            return self._built(name, _CONSTRUCTORS[name], line.items(self.attribute, ")"))
        forms: dict[str, tuple[Callable[[], Any], Callable[..., Any]]] = {
            "size": (self._size, lambda size: size),
            "type": (lambda: self.type(defines=False), lambda type_: type_),
            "effect": (lambda: line.take("name", "an effect"), Effect),
        }
        if name in _COMPARISONS:
            forms[name] = self._size, lambda left, right: Relation(left, _COMPARISONS[name], right)
        if name not in forms:
            line.fail(f"unknown attribute `{name}`")
        read, build = forms[name]
        line.expect("(")
        return self._built(name, build, line.items(read, ")"))

    def _built(self, name: str, build: Callable[..., Any], arguments: list[Any]) -> Any:
        try:
            return build(*arguments)
        except (TypeError, ValueError, OverflowError) as error:
            self._line.fail(f"wrong arguments for `{name}`: {error}")
