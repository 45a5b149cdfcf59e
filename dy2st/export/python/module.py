"""The whole module: imports, the function with the checks of its arguments, helpers and weights."""

from __future__ import annotations

import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from dy2st.explaining.shapes import last_word
from dy2st.export.errors import refusal
from dy2st.export.freezing import freeze
from dy2st.export.python import support
from dy2st.export.python.body import Body
from dy2st.export.python.control import ControlFlow
from dy2st.export.python.names import Names, tidied
from dy2st_ops.ir import Value
from dy2st_ops.library.host import Operand
from dy2st_ops.sizes import as_symbol
from dy2st_ops.types import Array, Number
from dy2st_runtime.saved.contents import Contents

_HELPERS = {name: f for name, f in vars(support).items() if inspect.isfunction(f)}


def python_source(fn: Callable[..., Any], input_spec: Sequence[Any] | None = None) -> str:
    """Raises `CaptureError` for what a module of plain NumPy cannot do."""
    contents = freeze(fn, input_spec)
    source = _Module(contents).source()
    try:
        compile(source, "<export>", "exec")
    except SyntaxError as error:
        if "too many" not in error.msg:
            raise
        place = next(
            (node.location for node in contents.program.body.walk() if node.location), None
        )
        raise refusal(place, "it nests deeper than Python allows", "export a part of it") from None
    return source


class _Module:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._names = Names()
        self._body = Body(contents.program, self._names)
        self._sizes_seen: set[object] = set()

    def source(self) -> str:
        function = self._function()
        data = "\n".join(self._names.data)
        called = set(re.findall(r"\b(\w+)\(", function + data))
        helpers = [inspect.getsource(f).rstrip() for name, f in _HELPERS.items() if name in called]
        modules = self._names.imports | ({"base64", "io"} if "_decoded" in called else set())
        imports = [f"import {module}" for module in sorted(modules)]
        imports += ["from typing import Any"] if helpers else []
        head = '"""A static program, in plain NumPy. Its comments quote the original lines."""'
        head = "\n\n".join(filter(None, [head, "\n".join(imports), "import numpy as np"]))
        return "\n\n\n".join(filter(None, [head, function, *helpers, data])) + "\n"

    def _function(self) -> str:
        contents, names = self._contents, self._names
        name = names.fresh(contents.program.name.strip("<>"))
        variables = [names.fresh(parameter.name) for parameter in contents.parameters]
        for parameter, variable in zip(contents.parameters, variables, strict=True):
            self._unpack(parameter.pattern, variable)
        for value, (path, array) in zip(
            contents.weight_inputs, contents.weights.items(), strict=True
        ):
            self._body.bind(value, names.define(last_word(path), array))
        control = ControlFlow(self._body, names, contents.endings)
        control.add(contents.program.body.nodes)
        optional = itertools.takewhile(lambda p: p.default, reversed(contents.parameters))
        for position, parameter in enumerate(optional, start=1):
            variables[-position] += f"={tidied(names.literal(*parameter.default))}"
        head = ['@np.errstate(all="ignore")', f"def {name}({', '.join(variables)}):"]
        return "\n".join([*head, *["    leaving = 0"] * bool(control.labels), *self._body.lines()])

    def _unpack(self, pattern: Any, path: str) -> None:
        """`path` is the expression for the part of an argument that must fit the pattern."""
        if isinstance(pattern, Operand):
            self._take(self._contents.inputs[pattern.position], path)
        elif isinstance(pattern, dict):
            keys = tidied(self._names.literal(list(pattern)))
            self._check(f"list({path}) == {keys}", f"`{path}` must have just its keys, in order")
            for key, item in pattern.items():
                self._unpack(item, tidied(f"{path}[{self._names.literal(key)}]"))
        elif isinstance(pattern, tuple | list):
            self._check(
                f"len({path}) == {len(pattern)}", f"`{path}` must have {len(pattern)} items"
            )
            for position, item in enumerate(pattern):
                self._unpack(item, f"{path}[{position}]")
        else:
            self._check(f"repr({path}) == {repr(pattern)!r}", f"`{path}` must be {pattern!r}")

    def _take(self, value: Value, path: str) -> None:
        type_, body = value.type, self._body
        kind = type_.kind.__name__ if isinstance(type_, Number) else self._names.dtype(type_.dtype)
        is_array = isinstance(type_, Array)
        checked = f"{path}, {path!r}, {kind}"
        checked = f"_array({checked}, {type_.ndim})" if is_array else f"_typed({checked})"
        if path.isidentifier():
            body.bind(value, path)
            body.statement(checked)
        else:
            body.statement(f"{body.variable(value, last_word(path))} = {checked}")
        body.name_sizes([value])
        for axis, size in enumerate(type_.shape):
            if not as_symbol(size) or size in self._sizes_seen:
                shown = getattr(as_symbol(size), "name", size)
                fits = f"{body.variable(value)}.shape[{axis}] == {body.size(size)}"
                self._check(fits, f"axis {axis} of `{path}` must have the size {shown}")
            self._sizes_seen.add(size)

    def _check(self, condition: str, message: str) -> None:
        self._body.statement(f"_require({condition}, ValueError, {message!r})")
