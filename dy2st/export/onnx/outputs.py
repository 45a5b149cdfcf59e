"""The outputs of the graph: one for each array or number of the result, on whatever path."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.export.errors import refusal
from dy2st.export.onnx import tensors
from dy2st.export.onnx.graph import Tensor
from dy2st.export.onnx.state import State
from dy2st_ops.ir import Location, Node, Program, Value
from dy2st_ops.library.control import Exit
from dy2st_ops.library.host import Operand
from dy2st_ops.records import record
from dy2st_ops.types import Array, Number, Object, Scalar, Type, type_of
from dy2st_runtime.saved.contents import Ending, ending_at, leaves_of, like


def identifier(path: str) -> str:
    """`params['w'][0]` as `params_w_0`."""
    return re.sub(r"\W+", "_", path).strip("_") or "value"


@record(slots=False)
class Output:
    name: str
    type: Any  # a size that differs between paths is None


class Outputs:
    """`pattern` is the result's, with outputs as operands. Inputs that are `updated` follow."""

    def __init__(
        self, program: Program, endings: Sequence[Ending], written: dict[Value, str], at: Location
    ) -> None:
        exits = [node for node in program.body.walk() if isinstance(node.op, Exit)]
        self._leaves: dict[Node, list[Any]] = {node: [] for node in exits}
        patterns = [self._pattern(node, ending_at(node, endings).pattern) for node in exits]
        self.pattern = patterns[0]
        if any(repr(pattern) != repr(self.pattern) for pattern in patterns):
            cause = "ONNX cannot express a result whose structure depends on the path"
            raise refusal(at, cause, "return the same number of arrays on every path")
        paths = [path for path, leaf in leaves_of(self.pattern) if isinstance(leaf, Operand)]
        columns = list(zip(*self._leaves.values(), strict=True))
        self.declared = [
            Output(_name_at(path), _common_type(column, at))
            for path, column in zip(paths, columns, strict=True)
        ]
        self.updated: dict[Value, int] = {}
        for value, name in written.items():
            same = (i for i, column in enumerate(columns) if all(leaf is value for leaf in column))
            self.updated[value] = next(same, len(self.declared))
            if self.updated[value] == len(self.declared):
                self.declared.append(Output(f"new_{name}", value.type))
                for leaves in self._leaves.values():
                    leaves.append(value)
        if not self.declared:
            raise refusal(at, "the function gives no array or number", "return one")

    def at_exit(self, state: State, node: Node) -> list[Tensor]:
        given = []
        for leaf, output in zip(self._leaves[node], self.declared, strict=True):
            tensor = state.read(leaf) if isinstance(leaf, Value) else state.graph.constant(leaf)
            if tensor.ndim != (ndim := len(output.type.shape)):
                tensor = tensors.reshaped(tensor, state.shape((0,) * ndim), ndim)
            given.append(tensor.cast(output.type.dtype))
        return given

    def _pattern(self, node: Node, pattern: Any) -> Any:
        if isinstance(pattern, tuple | list):
            return like(pattern, [self._pattern(node, item) for item in pattern])
        if isinstance(pattern, dict):
            return {key: self._pattern(node, item) for key, item in pattern.items()}
        if not isinstance(pattern, Operand) and type_of(pattern) == Object():
            return pattern
        leaves = self._leaves[node]
        leaves.append(node.operands[pattern.position] if isinstance(pattern, Operand) else pattern)
        return Operand(len(leaves) - 1)


def _name_at(path: Sequence[Any]) -> str:
    is_named = path and isinstance(path[0], str)
    return identifier("_".join(map(str, path if is_named else ("output", *path))))


def _common_type(column: Sequence[Any], at: Location) -> Type:
    """As NumPy would promote them. `np.array([])` has no say, since it only lacks items."""
    types: list[Any] = [leaf.type if isinstance(leaf, Value) else type_of(leaf) for leaf in column]
    if Object() in types:
        cause = "ONNX cannot express a result that is text, or a list that grew at run time"
        raise refusal(at, cause, "return `np.array` of the list")
    deciding = [type_ for type_ in types if type_.shape != (0,)] or types
    if len({len(type_.shape) for type_ in deciding}) > 1:
        cause = "ONNX cannot express a result whose rank depends on the path"
        raise refusal(at, cause, "return arrays of one rank")
    dtype = np.result_type(*(t.kind() if isinstance(t, Number) else t.dtype for t in deciding))
    first = deciding[0]
    if isinstance(first, Array):
        is_fixed = all(type_.shape == first.shape for type_ in types)
        unknown: Any = (None,) * first.ndim
        return Array(dtype, first.shape if is_fixed else unknown)
    are_numbers = all(isinstance(type_, Number) for type_ in types)
    return Number(type(dtype.type().item())) if are_numbers else Scalar(dtype)
