"""A module's names, imports and literals. All of the user's text passes through here."""

from __future__ import annotations

import ast
import base64
import builtins
import io
import itertools
import keyword
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dy2st.export.python import support
from dy2st_ops.library.host import Operand
from dy2st_ops.text.references import reference_to, resolve
from dy2st_runtime.saved.weight_layout import WeightLayout

_MOST_LISTED_ELEMENTS = 64
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy"}
_RESERVED = {*keyword.kwlist, *vars(builtins), *vars(support), "leaving", "math", "scipy"}


class Unspellable(Exception):
    """Source cannot say it. The argument is the cause."""


class Names:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.data: list[str] = []  # statements for the end of the module
        self._taken = set(_RESERVED)
        self._counts: dict[str, itertools.count[int]] = {}

    def fresh(self, wanted: str) -> str:
        """`wanted`, or else an unused name like it. Without one: v1, v2 and so on."""
        name = stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", wanted))
        if not stem.isidentifier():
            name, stem = "", "v"
        numbers = self._counts.setdefault(stem, itertools.count(1 if stem == "v" else 2))
        while not name or name in self._taken:
            name = f"{stem}{'' if stem == 'v' else '_'}{next(numbers)}"
        self._taken.add(name)
        return name

    def literal(self, value: Any, operands: Sequence[str] = ()) -> str:
        def items(values: Iterable[Any]) -> str:
            return "".join(f"{self.literal(item, operands)}, " for item in values)

        match value:
            case Operand(position):
                return operands[position]
            case np.ndarray():
                return self._array(value)
            case np.dtype():
                return self.dtype(value) if value.kind in "biufc" else f"np.dtype({value.str!r})"
            case np.number() | np.bool_():
                return f"{self.dtype(value.dtype)}({self.number(value)})"
            case float() if not math.isfinite(value):
                return f"({'-' * bool(np.signbit(value))}np.{abs(value)})"
            case complex():
                return f"complex({items([value.real, value.imag])})"
            case tuple():
                return f"({items(value)})"
            case list():
                return f"[{items(value)}]"
            case dict():
                pairs = ([self.literal(part, operands) for part in pair] for pair in value.items())
                return f"{{{', '.join(map(': '.join, pairs))}}}"
            case slice() | range():
                return f"{type(value).__name__}({items([value.start, value.stop, value.step])})"
        if type(value) in (bool, int, float, str, bytes, type(None), type(...)):
            return f"({value!r})"
        return self.reference(value)

    def number(self, scalar: Any) -> str:
        """The shortest Python number that becomes this scalar in its dtype."""
        is_short = scalar.dtype.kind == "f" and scalar.dtype.type(float(str(scalar))) == scalar
        return self.literal(float(str(scalar)) if is_short else scalar.item())

    def dtype(self, dtype: np.dtype[Any]) -> str:
        return f"np.{dtype.name}"

    def reference(self, value: Any) -> str:
        """The name of a function or a class of Python, NumPy or SciPy, or of one that is copied."""
        name = reference_to(value)
        if getattr(support, copied := name.rpartition(".")[2], None) is value:
            return copied
        package, _, rest = name.partition(".")
        try:
            is_found = package in _LIBRARIES and resolve(name) == value
        except LookupError:
            is_found = False
        if not is_found:
            raise Unspellable(f"a module of plain NumPy cannot name `{name}`")
        if package in ("builtins", "numpy"):
            return rest if package == "builtins" else f"np.{rest}"
        package = package.removeprefix("_") if package in ("_operator", "_functools") else package
        module = name.rpartition(".")[0] if package == "scipy" else package
        if package in self._taken - _RESERVED:
            raise Unspellable(f"a variable hides the module `{package}`")
        self.imports.add(module)
        return f"{package}.{rest}"

    def _array(self, array: np.ndarray[Any, Any]) -> str:
        """An expression that makes a new array each time."""
        if array.size > _MOST_LISTED_ELEMENTS or not array.flags.c_contiguous:
            name = self.fresh("DATA")
            self.data.append(f"{name} = {encoded(array)}")
            return f"{name}.copy('K')"
        numbers = ", ".join(map(self.number, array.flat))
        shaped = "" if array.ndim == 1 else f".reshape({array.shape})"
        return f"np.array([{numbers}], {self.dtype(array.dtype)}){shaped}"

    def define(self, wanted: str, array: np.ndarray[Any, Any]) -> str:
        """A global of the module that holds this array."""
        name = self.fresh(wanted)
        is_listed = array.size <= _MOST_LISTED_ELEMENTS and array.flags.c_contiguous
        self.data.append(f"{name} = {tidied(self._array(array)) if is_listed else encoded(array)}")
        return name


def encoded(array: np.ndarray[Any, Any]) -> str:
    file, layout = io.BytesIO(), WeightLayout.of(array)
    np.save(file, layout.packed(array))
    code = f'_decoded("""\n{base64.encodebytes(file.getvalue()).decode()}""")'
    if layout.order != "C":
        code += f".transpose({layout.unpacking_axes})"
    return f"np.broadcast_to({code}, {array.shape})" if layout.stretched else code


def tidied(code: str) -> str:
    """Expressions are put together with brackets everywhere. This keeps those that are needed."""
    return ast.unparse(ast.parse(code))
