"""`Contents` as JSON, in which the program and the patterns are in the IR's text."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st_ops.checker import check_program
from dy2st_ops.ir import Location, Program
from dy2st_ops.library.control import Exit
from dy2st_ops.text.parser import parse_program
from dy2st_ops.text.printer import format_program
from dy2st_ops.types import Array
from dy2st_runtime.passes import optimise
from dy2st_runtime.saved import allowed, names
from dy2st_runtime.saved.archive import Bytes, blocks_in
from dy2st_runtime.saved.contents import Contents, Ending, Parameter, operands_of
from dy2st_runtime.saved.hardening import hardened
from dy2st_runtime.saved.patterns import format_pattern, read_pattern
from dy2st_runtime.saved.weight_layout import WeightLayout


def describe(contents: Contents) -> tuple[bytes, list[Bytes]]:
    """The description, and the bytes of each weight."""
    layouts = {name: WeightLayout.of(weight) for name, weight in contents.weights.items()}
    description = {
        "parameters": [*map(parameter_entry, contents.parameters)],
        "inputs": contents.input_names,
        "weights": [{"name": name, "order": layout.order} for name, layout in layouts.items()],
        "endings": [*map(_ending_entry, contents.endings)],
        "program": format_program(contents.program, locations=True, names=names.name_of).split(
            "\n"
        ),
    }
    blocks = [_bytes_of(layouts[name].packed(weight)) for name, weight in contents.weights.items()]
    return json.dumps(description, indent=1).encode("ascii"), blocks


def _bytes_of(packed: Any) -> Bytes:
    flat: Bytes = packed.astype(packed.dtype.newbyteorder("<"), copy=False).reshape(-1)
    return flat.view(np.uint8)


def parameter_entry(parameter: Parameter) -> dict[str, Any]:
    entry = {"name": parameter.name, "pattern": format_pattern(parameter.pattern)}
    return entry | {"default": format_pattern(*parameter.default)} if parameter.default else entry


def _ending_entry(ending: Ending) -> dict[str, Any]:
    entry: dict[str, Any] = {"pattern": format_pattern(ending.pattern)}
    if ending.error:
        entry |= {"raises": names.name_of(ending.error), "at": ending.location}
    return entry


def read_description(text: bytes) -> Contents:
    """Contents that are safe to run, with each weight's order in place of it. Raises if not."""
    description = json.loads(text)
    program = parse_program("\n".join(description["program"]), names.resolve)
    check_program(program)
    for node in program.body.walk():
        if objection := allowed.objection_to(node):
            raise ValueError(objection)
    contents = Contents(
        hardened(program),
        [*map(read_parameter, description["parameters"])],
        [*map(_text, description["inputs"])],
        {_text(entry["name"]): entry["order"] for entry in description["weights"]},
        [*map(_ending, description["endings"])],
    )
    types = [value.type for value in contents.weight_inputs]
    if len(types) != len(contents.weights) or not all(map(_is_fixed, types)):
        raise ValueError("its weights are not those that the program takes")
    _check_operands(contents, program)
    return replace(contents, program=optimise(contents.program))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("a name is not a string")
    return value


def read_parameter(entry: dict[str, Any]) -> Parameter:
    parameter = Parameter(_text(entry["name"]), read_pattern(entry["pattern"]))
    return (
        replace(parameter, default=(read_pattern(entry["default"]),))
        if "default" in entry
        else parameter
    )


def _ending(entry: dict[str, Any]) -> Ending:
    pattern = read_pattern(entry["pattern"])
    if "raises" not in entry:
        return Ending(pattern)
    error, (file, line) = names.resolve(entry["raises"]), entry["at"]
    if not (isinstance(error, type) and issubclass(error, Exception) and type(pattern) is tuple):
        raise ValueError("an ending does not raise an exception")
    return Ending(pattern, error, Location(_text(file), int(line)))


def read_weights(contents: Contents, data: Bytes) -> dict[str, Any]:
    """For what `read_description` gave. They are views of `data`."""
    types = [value.type for value in contents.weight_inputs]
    shapes = (type_.shape for type_ in types)
    layouts = [*map(WeightLayout.from_order, shapes, contents.weights.values())]
    counts = (math.prod(layout.packed_shape) for layout in layouts)
    blocks = blocks_in(data, (n * t.dtype.itemsize for n, t in zip(counts, types, strict=True)))
    weights = {}
    for name, layout, type_, block in zip(contents.weights, layouts, types, blocks, strict=True):
        if type_.dtype == bool and block.max(initial=0) > 1:
            raise ValueError(f"the bool weight {name!r} holds other bytes than 0 and 1")
        flat: Any = block.view(type_.dtype.newbyteorder("<")).astype(type_.dtype, copy=False)
        weights[name] = layout.unpacked(flat.view(type_.dtype))
    return weights


def _is_fixed(type_: Any) -> bool:
    return isinstance(type_, Array) and all(isinstance(size, int) for size in type_.shape)


def _check_operands(contents: Contents, program: Program) -> None:
    taken = sorted(operands_of([parameter.pattern for parameter in contents.parameters]))
    if not taken == [*range(len(contents.input_names))] == [*range(len(contents.inputs))]:
        raise ValueError("its parameters are not the inputs that the program takes")
    for node in program.body.walk():
        if isinstance(node.op, Exit):
            if node.op.number not in range(len(contents.endings)):
                raise ValueError(f"exit {node.op.number} has no ending")
            used = operands_of(contents.endings[node.op.number].pattern)
            if not set(used) <= set(range(len(node.operands))):
                raise ValueError(f"exit {node.op.number} lacks a value that its ending uses")
