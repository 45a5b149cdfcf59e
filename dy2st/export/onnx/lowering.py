"""Each op that has no region, as ONNX nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.export.onnx import tensors
from dy2st.export.onnx.graph import BOOL, FLOAT64, Inexpressible, Tensor
from dy2st.export.onnx.hazards import buffer_of
from dy2st.export.onnx.state import State
from dy2st.export.onnx.ufuncs import apply_ufunc
from dy2st_ops.ir import Node
from dy2st_ops.library import control, elementwise, indexing, memory, numbers, reductions, views
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.stretching import Expand, ReduceAs, Tile, padded
from dy2st_ops.types import NUMBER_DTYPES, Object
from dy2st_runtime.passes.vector_copies import READS_ITS_WRITES, may_show_overlap

_UFUNC_NAMES = {
    **{"sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"},
    **{"floordiv": "floor_divide", "mod": "remainder", "neg": "negative", "abs": "absolute"},
    **{"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
    **{"eq": "equal", "ne": "not_equal", "lshift": "left_shift", "rshift": "right_shift"},
    **{"and_": "bitwise_and", "or_": "bitwise_or", "xor": "bitwise_xor"},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
}
_DIVISIONS = ("truediv", "floordiv", "mod")


def lower(state: State, node: Node) -> Sequence[Tensor]:
    """The tensors of the node's results."""
    operands = [*map(state.read, node.operands)]
    if not node.results:
        _act(state, node, operands)
        return []
    for rule in (_number, _array):
        if (result := rule(state, node, operands)) is not None:
            return [result]
    match node.op:
        case elementwise.Ufunc(np.divmod):
            return [apply_ufunc(name, *operands) for name in ("floor_divide", "remainder")]
        case elementwise.Ufunc(ufunc):
            raise Inexpressible(f"`{ufunc.__name__}`")
        case reductions.Accumulate(ufunc):
            raise Inexpressible(f"`{ufunc.__name__}.accumulate`")
    raise Inexpressible(f"`{node.op.name}`")


def _act(state: State, node: Node, operands: list[Tensor]) -> None:
    match node.op, operands:
        case control.Require(relation, error, message), _:
            state.check(state.holds(relation), error, message, node.location)
        case control.Check(error, message), [holds]:
            state.check(holds, error, message, node.location)
        case memory.Store() | memory.StoreElement(), [x, value] if not x.ndim:
            state.write(node.operands[0], value)
        case memory.Store(), [x, value]:
            if may_show_overlap(node) and len({*map(buffer_of, node.operands)}) == 1:
                is_plain = state.reads_before_writing(*node.operands)
                state.check(is_plain, ValueError, READS_ITS_WRITES, node.location)
            shape = node.operands[0].type.shape
            is_whole = node.operands[1].type.shape == shape
            contents = value if is_whole else tensors.expanded(value, state.shape(shape), x.ndim)
            state.write(node.operands[0], contents)
        case memory.StoreElement(), [x, value, *position]:
            index = tensors.vector(state.graph, position).unsqueezed(0)
            state.write(node.operands[0], x.graph.add("ScatterND", x, index, value.unsqueezed(0)))
        case indexing.Scatter(combine), [x, value, *indices]:
            positions = tensors.gathered(tensors.positions_in(x), indices)
            state.write(node.operands[0], tensors.scattered(x, positions, value, combine))
        case _:
            raise Inexpressible(f"`{node.op.name}`")


def _number(state: State, node: Node, operands: list[Tensor]) -> Tensor | None:
    match node.op, operands:
        case numbers.Constant(value), _ if node.result.type != Object():
            return state.graph.constant(value, node.result.type.dtype)
        case numbers.Undefined(type_), _ if not isinstance(type_, Object):
            return state.graph.constant(np.zeros((0,) * len(type_.shape), type_.dtype))
        case numbers.SizeOf(size), _:
            return state.size(size)
        case numbers.Arithmetic(function), [*_, last]:
            if function in _DIVISIONS and node.op.may_raise(*node.operand_types):
                state.check(~last.equals(0), ZeroDivisionError, "division by zero", node.location)
            if function == "truediv":
                operands = [operand.cast(FLOAT64) for operand in operands]
            return apply_ufunc(_UFUNC_NAMES.get(function, function), *operands)
        case numbers.Math(function), [first, *_]:
            result = apply_ufunc(_UFUNC_NAMES.get(function, function), *operands)
            if result.dtype != BOOL:
                is_given_so = ~apply_ufunc("isfinite", first) | ~apply_ufunc(
                    "isfinite", operands[-1]
                )
                is_defined = apply_ufunc("isfinite", result) | is_given_so
                state.check(is_defined, ValueError, "math domain or range error", node.location)
            return result
        case numbers.ToNumber(kind), [x]:
            return _converted(state, node, x, NUMBER_DTYPES[kind])
        case numbers.ToScalar(dtype), [x]:
            return _converted(state, node, x, dtype)
        case numbers.MakeComplex(), [real, _]:
            return real.cast(NUMBER_DTYPES[complex])
    return None


def _converted(state: State, node: Node, x: Tensor, dtype: Any) -> Tensor:
    result = x.cast(dtype)
    if node.op.may_fail(*node.operand_types):
        whole = apply_ufunc("trunc", x)
        fits = result.cast(x.dtype).equals(whole) & (result < 0).equals(whole < 0)
        state.check(fits, OverflowError, f"the number does not fit {dtype}", node.location)
    return result


def _array(state: State, node: Node, operands: list[Tensor]) -> Tensor | None:
    if len(node.results) > 1 or isinstance(node.result.type, Object):
        return None
    graph, shape = state.graph, node.result.type.shape
    match node.op, operands:
        case elementwise.Ufunc(ufunc), _:
            return apply_ufunc(ufunc.__name__, *operands)
        case elementwise.Select(), [condition, chosen, other]:
            return condition.where(chosen, other)
        case elementwise.Cast(dtype), [x]:
            return x.cast(dtype)
        case elementwise.Copy() | memory.Arrange(), [x, *_]:
            return x
        case elementwise.Iota(), [count]:
            return tensors.counting(count)
        case views.Reshape(), [x, *_]:
            return state.viewed(node, x)
        case memory.Empty(dtype) | memory.EmptyLike(dtype), _:
            return tensors.expanded(graph.constant(0, dtype), state.shape(shape), len(shape))
        case memory.Load(), [x, *position]:
            return (
                graph.add("GatherND", x, tensors.vector(graph, position), ndim=0) if position else x
            )
        case memory.IsContiguous(), _:
            return graph.constant(False)  # it chooses a view or a copy, and no write tells which
        case memory.IsWritable(), _:
            return graph.constant(True)
        case memory.AreApart(), _:
            return state.are_apart(*node.operands)
        case indexing.Gather(), [x, *indices]:
            return tensors.gathered(x, indices)
        case indexing.Nonzero(), [mask]:
            return tensors.true_positions(mask)
        case reductions.Reduce(ufunc, axes, keepdims), [x]:
            return tensors.reduced(x, ufunc.__name__, axes, keepdims)
        case reductions.ArgReduce(largest, axis), [x]:
            return tensors.extreme_position(x, largest, axis)
        case reductions.Accumulate(np.add, axis), [x]:
            return graph.add("CumSum", x, axis)
        case Matmul(), [left, right]:
            return left.apply("MatMul", right)
        case Expand(), [x, *_]:
            return tensors.expanded(x, state.shape(shape), len(shape))
        case Tile(), [x, *_]:
            repeats = padded(views.shape_from(node.operand_types[1:]), len(shape))
            x = x.unsqueezed(*range(len(shape) - x.ndim))
            return graph.add("Tile", x, state.shape(repeats)) if shape else x
        case ReduceAs(), [x, *_]:
            ones = tensors.true_positions(state.shape(padded(shape, x.ndim)).equals(1))
            total = graph.add("ReduceSum", x, ones, keepdims=1, noop_with_empty_axes=1)
            return tensors.reshaped(total, state.shape(shape), len(shape))
    return None
