"""`--input`: an array's type, a `.npy` file or a literal, with or without its parameter's name."""

from __future__ import annotations

import ast
import difflib
import inspect
import math
import os
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dy2st.scripts.source import UsageError
from dy2st.static.input_spec import InputSpec
from dy2st_ops.text.printer import dtype_name
from dy2st_ops.types import DTYPES, is_supported

MOST_CHARACTERS = 100_000
MOST_AXES = 32
MOST_ELEMENTS = 2**56

_DTYPES = {name: dtype for dtype in DTYPES for name in (dtype_name(dtype), dtype.name)}
_NAMED = re.compile(r"\s*([^\W\d]\w*)\s*[:=](.*)", re.DOTALL)
_FORMS = "write a type such as x:float32[batch,3], a .npy file, or a Python literal"


class Input(NamedTuple):
    name: str | None
    value: Any  # an `InputSpec`, an array, a literal, or containers of specs and literals


def parse_input(text: str) -> Input:
    """Raises nothing but `UsageError`, and evaluates nothing."""
    try:
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"it is longer than {MOST_CHARACTERS} characters")
        named = None if os.path.isfile(text) else _NAMED.fullmatch(text)
        name, body = (named[1], named[2].strip()) if named else (None, text.strip())
        return Input(name, _load(body) if body.lower().endswith(".npy") else _value(_tree(body)))
    except ValueError as error:
        shown = text if len(text) <= 80 else f"{text[:77]}..."
        raise UsageError(f"bad --input {shown!r}: {error}") from None


def arguments_for(function: Callable[..., Any], texts: Sequence[str]) -> list[Any]:
    """The positional arguments that the inputs spell. Those without a name fill the gaps."""
    inputs = list(map(parse_input, texts))
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return [given.value for given in inputs]
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = _by_name(inputs, [parameter.name for parameter in positional])
    unnamed = [given.value for given in inputs if given.name is None]
    arguments = []
    for parameter in positional:
        if parameter.name in named:
            arguments.append(named.pop(parameter.name))
        elif unnamed:
            arguments.append(unnamed.pop(0))
        elif parameter.default is parameter.empty:
            example = f"--input '{parameter.name}:float32[n]'"
            raise UsageError(f"the parameter `{parameter.name}` needs an input, such as {example}")
        elif named:
            arguments.append(parameter.default)
    if unnamed and not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        raise UsageError(f"there are {len(inputs)} inputs for {len(positional)} parameters")
    return arguments + unnamed


def _by_name(inputs: Sequence[Input], names: Sequence[str]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, value in inputs:
        if name is None:
            continue
        if name in named:
            raise UsageError(f"--input gives `{name}` twice")
        if name not in names:
            nearest = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else f"It has: {', '.join(names)}"
            raise UsageError(f"the function has no positional parameter `{name}`. {hint}")
        named[name] = value
    return named


def _load(path: str) -> Any:
    try:
        # Mapping checks the header against the file's size before any memory is taken.
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # NumPy has no one class for a damaged header
        raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    dtype = array.dtype.newbyteorder("=")
    if not is_supported(dtype):
        raise ValueError(f"{path} holds {array.dtype}, and not numbers")
    return np.array(array, dtype)


def _tree(text: str) -> ast.expr:
    """Python has no `float32[]` and no `?`, so a second try spells them as it can."""
    for spelling in (text, re.sub(r"(?<=\w)\[\s*\]", "[()]", text).replace("?", "_")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(spelling, mode="eval").body
        except SyntaxError:
            continue
        except (RecursionError, MemoryError):
            raise ValueError("it nests too deep") from None
    raise ValueError(_FORMS)


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Subscript(ast.Name(dtype), sizes):
            return _spec(dtype, sizes.elts if isinstance(sizes, ast.Tuple) else [sizes])
        case ast.Name(dtype) if dtype in _DTYPES:
            raise ValueError(f"{dtype} lacks its shape, as in {dtype}[batch,3] or {dtype}[]")
        case ast.Name("inf" | "nan" as name):
            return float(name)
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.List(items):
            return list(map(_value, items))
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return dict(zip(map(_literal, keys), map(_value, values), strict=True))
    return _literal(node)


def _literal(node: Any) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ValueError(_FORMS) from None


def _spec(dtype: str, sizes: Sequence[ast.expr]) -> InputSpec:
    if dtype not in _DTYPES:
        names = [known.name for known in DTYPES]
        nearest = difflib.get_close_matches(dtype, names, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"There are: {', '.join(names)}"
        raise ValueError(f"{dtype} is not a dtype. {hint}")
    if len(sizes) > MOST_AXES:
        raise ValueError(f"it has more than {MOST_AXES} axes")
    shape = list(map(_size, sizes))
    if math.prod(max(size, 1) if isinstance(size, int) else 2 for size in shape) > MOST_ELEMENTS:
        raise ValueError("no array can be that large")
    return InputSpec(shape, _DTYPES[dtype])


def _size(node: ast.expr) -> int | str | None:
    match node:
        case ast.Name("_") | ast.Constant(None) | ast.UnaryOp(ast.USub(), ast.Constant(1)):
            return None
        case ast.Name(name):
            return name
        case ast.Constant(size) if type(size) is int:
            return size
    raise ValueError("a size is a whole number, a name such as batch, or ? for any")
