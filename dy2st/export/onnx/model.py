"""From a frozen function to an ONNX model: its inputs, its outputs and what describes them."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

import dy2st
from dy2st.export.errors import refusal
from dy2st.export.onnx import SIGNATURE_KEY, tensors
from dy2st.export.onnx.control import Walk
from dy2st.export.onnx.failures import checks_for_failures
from dy2st.export.onnx.graph import Graph, Inexpressible, Tensor, declaration, element_type
from dy2st.export.onnx.hazards import refuse_hazards
from dy2st.export.onnx.outputs import Outputs, identifier
from dy2st.export.onnx.state import CHECKS, State
from dy2st_ops.ir import Location, Program
from dy2st_ops.layouts import dense_strides
from dy2st_ops.library.host import Operand
from dy2st_ops.sizes import Size, as_symbol
from dy2st_ops.types import Array, Type
from dy2st_runtime.passes import optimise
from dy2st_runtime.passes.aliases import Aliases, written_by, written_inputs
from dy2st_runtime.passes.rewriter import Rewriter
from dy2st_runtime.saved.contents import Contents, leaves_of
from dy2st_runtime.saved.description import parameter_entry
from dy2st_runtime.saved.patterns import format_pattern

OPSET, IR_VERSION = 21, 10

Initializers = dict[str, np.ndarray[Any, Any]]


def build_model(contents: Contents, at: Location) -> tuple[onnx.ModelProto, Initializers]:
    """The model still lacks its initializers, which may be too large for it."""
    try:
        return _Model(contents, _prepared(contents, at), at).built()
    except Inexpressible as error:
        raise refusal(at, error.cause, error.way_out) from None


def _prepared(contents: Contents, at: Location) -> Program:
    """A program that cannot fail but by a check, and that knows which reshapes are views."""
    program = Rewriter().program(contents.program)
    program = Rewriter(with_layouts=True).program(optimise(program), [*_laid_out(contents)])
    failure: Any = checks_for_failures(program.body, contents.endings)
    if failure:
        cause = f"every call raises {failure.op.error.__name__}: {failure.op.message}"
        raise refusal(failure.location or at, cause, "check the `input_spec`")
    _refuse_written_weights(program, contents)
    refuse_hazards(program)
    return program


def _laid_out(contents: Contents) -> Iterator[Type]:
    """Inputs are taken to be in C order. A weight lies as it does now."""
    for type_ in (value.type for value in contents.inputs):
        is_array = isinstance(type_, Array)
        yield replace(type_, strides=dense_strides(type_.shape)) if is_array else type_
    for value, weight in zip(contents.weight_inputs, contents.weights.values(), strict=True):
        steps = (divmod(stride, weight.itemsize) for stride in weight.strides)
        yield replace(value.type, strides=tuple(None if rest else step for step, rest in steps))


def _refuse_written_weights(program: Program, contents: Contents) -> None:
    weights = dict(
        zip(program.body.parameters[len(contents.inputs) :], contents.weights, strict=True)
    )
    aliases = Aliases(program)
    for node in program.body.walk():
        for target in written_by(node):
            for weight in aliases.origins(target) & weights.keys():
                cause = f"ONNX cannot express a write to the weight `{weights[weight]}`"
                raise refusal(node.location, cause, "pass it as an argument")


class _Model:
    def __init__(self, contents: Contents, program: Program, at: Location) -> None:
        self._contents, self._program, self._at = contents, program, at
        self._graph = Graph()
        self._state = State(self._graph)
        self._initializers: Initializers = {}
        self._taken: set[str] = set()
        self._axes: dict[Size, str] = {}

    def built(self) -> tuple[onnx.ModelProto, Initializers]:
        parameters, state = self._program.body.parameters, self._state
        inputs = self._inputs()
        written = {parameters[i]: inputs[i].name for i in written_inputs(self._program)}
        outputs = Outputs(self._program, self._contents.endings, written, self._at)
        unchecked = self._graph.constant([0])
        given = Walk(self._program, state, functools.partial(outputs.at_exit, state)).outputs()
        if state.tensors[CHECKS] is not unchecked:  # a runtime may skip what no output needs
            index = self._graph.add("Squeeze", state.tensors[CHECKS], ndim=0)
            given[0] = tensors.taken(given[0].unsqueezed(0), 0, index)
        nodes, declared = self._graph.scope.nodes, []
        for tensor, output in zip(given, outputs.declared, strict=True):
            named = replace(tensor, name=self._unique(output.name))
            nodes.append(helper.make_node("Identity", [tensor.name], [named.name]))
            declared.append(declaration(named, self._dimensions(output.type)))
        graph = helper.make_graph(nodes, identifier(self._program.name), inputs, declared)
        used = _prune(graph) | {value.name for value in inputs}
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        model.ir_version = IR_VERSION
        model.producer_name, model.producer_version = "dy2st", dy2st.__version__
        helper.set_model_props(model, {SIGNATURE_KEY: self._signature(inputs, outputs)})
        initializers = self._initializers | self._graph.constants
        return model, {name: x for name, x in initializers.items() if name in used}

    def _inputs(self) -> list[onnx.ValueInfoProto]:
        """Defines the weights too. A number is an input that may be left out."""
        contents, parameters = self._contents, self._program.body.parameters
        names = [*map(identifier, contents.input_names), *(w.lstrip("/") for w in contents.weights)]
        given = []
        for name, value in zip(names, parameters, strict=True):
            element_type(value.type.dtype)
            given.append(
                Tensor(self._graph, self._unique(name), value.type.dtype, len(value.type.shape))
            )
        self._state.define(parameters, given, horizon=0)
        inputs = given[: len(contents.inputs)]
        for tensor, weight in zip(given[len(inputs) :], contents.weights.values(), strict=True):
            self._initializers[tensor.name] = weight
        for position, default in _defaults(contents):
            self._initializers[inputs[position].name] = np.array(default, inputs[position].dtype)
        for tensor, value in zip(inputs, parameters, strict=False):
            self._name_axes(tensor, value.type.shape)
        return [
            declaration(t, self._dimensions(v.type))
            for t, v in zip(inputs, parameters, strict=False)
        ]

    def _name_axes(self, tensor: Tensor, shape: tuple[Size, ...]) -> None:
        for axis, size in enumerate(shape):
            if size in self._axes:  # ONNX lets a runtime ignore that two axes have one name
                agrees = tensors.length_of(tensor, axis).equals(self._state.size(size))
                message = f"axis {axis} of `{tensor.name}` is not `{self._axes[size]}`"
                self._state.check(agrees, ValueError, message, self._at)
            elif name := as_symbol(size):
                self._axes[size] = name.name or self._unique(f"{tensor.name}_axis_{axis}")

    def _dimensions(self, type_: Any) -> list[int | str | None]:
        return [size if isinstance(size, int) else self._axes.get(size) for size in type_.shape]

    def _unique(self, name: str) -> str:
        choices = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        name = next(choice for choice in choices if choice not in self._taken)
        self._taken.add(name)
        return name

    def _signature(self, inputs: list[onnx.ValueInfoProto], outputs: Outputs) -> str:
        """How the function's own arguments and result map to the flat inputs and outputs."""
        parameters = self._program.body.parameters
        signature = {
            "parameters": [*map(parameter_entry, self._contents.parameters)],
            "inputs": [value.name for value in inputs],
            "result": format_pattern(outputs.pattern),
            "kinds": [type(output.type).__name__.lower() for output in outputs.declared],
            "updated": [[parameters.index(value), i] for value, i in outputs.updated.items()],
        }
        return json.dumps(signature)


def _defaults(contents: Contents) -> Iterator[tuple[int, Any]]:
    for parameter in contents.parameters:
        for default in parameter.default:
            for (_, leaf), (_, value) in zip(
                leaves_of(parameter.pattern), leaves_of(default), strict=True
            ):
                if isinstance(leaf, Operand):
                    yield leaf.position, value


def _prune(graph: onnx.GraphProto) -> set[str]:
    """Drop the nodes that no output needs. Gives the names that the others use."""
    used, kept = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if used.intersection(node.output):
            used.update(node.input, *(_prune(a.g) for a in node.attribute if a.HasField("g")))
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(reversed(kept))
    return used
