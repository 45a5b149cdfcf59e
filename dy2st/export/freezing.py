"""Captures a function so that it needs nothing of this process.

What it reads from outside its arguments is fixed: arrays become weights, and numbers constants.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.export.branches import settle_branches
from dy2st.export.calls import Argument, Call, call_of, path_of
from dy2st.export.endings import Endings, handled_refusal, pattern_of
from dy2st.export.errors import refusal
from dy2st.export.watching import WatchedTracer
from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st.numpy_api.traced import Traced
from dy2st.static.entry import with_gradients
from dy2st.static.input_spec import InputSpec, declared_types, matched
from dy2st.trace.capture import Capture, capture
from dy2st.trace.functions import frame_of
from dy2st.trace.plan import Plan
from dy2st.trace.polyfills.protocols import forwarding
from dy2st.trace.segments import Segment
from dy2st.trace.state import Frame, State
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Source
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Checkpoint, Exit
from dy2st_ops.library.host import Host, Operand
from dy2st_ops.sizes import as_symbol, substitute
from dy2st_ops.types import Array, Number, Object, map_sizes, type_of
from dy2st_runtime.passes import optimise
from dy2st_runtime.passes.aliases import written_inputs
from dy2st_runtime.passes.rewriter import Rewriter
from dy2st_runtime.saved.contents import Contents, Ending, Parameter, filled, leaves_of
from dy2st_runtime.saved.loaded import LoadedProgram

# Native code issues no floating-point warnings, so a lenient error state means nothing to it.
_ERROR_STATE = (np.errstate, np.errstate.__enter__, np.errstate.__exit__)


def freeze(function: Callable[..., Any], input_spec: Sequence[Any] | None) -> Contents:
    """Raises `ExportError` for what only Python can do."""
    if isinstance(function, LoadedProgram) and input_spec is None:
        return function._current_contents()
    return _Freezer(call_of(function, input_spec)).contents()


def _path_of(argument: Argument) -> str:
    """Types are declared by path, and no global can have this one."""
    return f"{'*' * (1 + isinstance(argument.key, str))}[{argument.key!r}]"


class _Freezer:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._sources: list[Source] = []
        self._captured = self._capture()
        self._outside = self._tracer.outside
        self._rewriter = Rewriter()
        self._inputs: list[tuple[str, Value]] = []
        self._weights: dict[int, tuple[str, Any, Value]] = {}  # by the identity of the array

    def contents(self) -> Contents:
        token = current_capture.set(self._tracer)
        try:
            endings = self._replace_exits()
            self._tracer.begin(State([], {}, Segment(None)))  # in which nothing is written yet
            parameters = [*map(self._parameter, self._call.arguments, self._sources)]
        finally:
            current_capture.reset(token)
        program = optimise(settle_branches(optimise(self._specialised())))
        self._check_steps(program)
        used = {operand for node in program.body.walk() for operand in node.operands}
        count = len(self._inputs)
        weights = zip(self._weights.values(), program.body.parameters[count:], strict=True)
        kept = {value: (name, array) for (name, array, _), value in weights if value in used}
        program.body.parameters[count:] = kept
        names = [name for name, _ in self._inputs]
        contents = Contents(program, parameters, names, dict(kept.values()), [])
        self._check_weights(contents)
        return replace(contents, endings=_renumbered(program, endings))

    def _capture(self) -> Capture:
        call = self._call
        described = [
            found for a in call.arguments for found in matched(a.spec, a.example, _path_of(a))
        ]

        def new_tracer(plan: Plan) -> Tracer:
            self._tracer = WatchedTracer(plan)
            return self._tracer

        plan = Plan(
            call.frontend, declared_types(described), takes_lists_whole=False, keeps_nans=False
        )
        try:
            return capture(call.name, self._start, plan, new_tracer)
        except Unsupported as unsupported:
            raise refusal(call.location, unsupported.cause, unsupported.way_out) from None

    def _start(self, tracer: Tracer) -> list[Frame]:
        outside, arguments = tracer.outside, self._call.arguments
        self._tracer.names |= {_path_of(argument): argument.name for argument in arguments}
        by_position = tuple(a.example for a in arguments if isinstance(a.key, int))
        by_name = {a.key: a.example for a in arguments if isinstance(a.key, str)}
        args = tracer.resolve(outside.argument("args", "*", by_position))
        kwargs = tracer.resolve(outside.argument("kwargs", "**", by_name))
        self._sources = [*args, *(outside.entry(kwargs, name) for name in by_name)]
        forward = tracer.resolve(outside.hold(forwarding(self._call.function), "forward"))
        return [frame_of(tracer, forward, [args, kwargs])]

    def _replace_exits(self) -> list[Ending | Exception]:
        endings = Endings(self._tracer, self._call.location)
        body = self._captured.program.body
        for region in body.regions():
            region.nodes = [node for node in region.nodes if not _serves_python(node)]
            if isinstance(last := region.nodes[-1].op, Exit):
                region.nodes[-1:] = endings.nodes_for(self._captured.exits[last.number])
        return endings.made

    def _parameter(self, argument: Argument, source: Source) -> Parameter:
        values: list[Value] = []
        try:
            revealed = self._tracer.reveal(source)
            pattern = pattern_of(revealed, values)
        except Unsupported as unsupported:
            raise TypeError(f"`{argument.name}` cannot be saved: {unsupported.cause}") from None
        leaves = zip(leaves_of(revealed), leaves_of(argument.spec), strict=True)
        filling = [
            self._input(path_of(argument.name, keys), spec, leaf.value)
            for (keys, leaf), (_, spec) in leaves
            if isinstance(leaf, Traced)
        ]
        has_arrays = any(isinstance(value.type, Array) for value in values)
        default = () if has_arrays else (pattern_of(argument.spec, []),)
        return Parameter(argument.name, filled(pattern, filling), default)

    def _input(self, path: str, spec: Any, old: Value) -> Any:
        """The operand for one array or number, or the number itself if capture pinned it."""
        pins = self._outside.pinned_sizes
        if isinstance(old.type, Number) and as_symbol(old.type.size) in pins:
            return spec
        if old in self._outside.pinned:
            return spec
        name = getattr(spec, "name", None) or path
        known = {symbol: size for symbol, (size, _) in pins.items()}
        new = Value(map_sizes(old.type, lambda size: substitute(size, known)))
        for axis, size in enumerate(spec.shape if isinstance(spec, InputSpec) else ()):
            if not isinstance(size, int) and isinstance(new.type.shape[axis], int):
                places = (at for s, (_, at) in pins.items() if s is as_symbol(old.type.shape[axis]))
                cause = f"Python needs the size of axis {axis} of `{name}` here"
                way_out = "give that size in the `InputSpec`"
                raise refusal(next(places, self._call.location), cause, way_out)
        self._rewriter.bind([old], [new], horizon=0)
        self._inputs.append((name, new))
        return Operand(len(self._inputs) - 1)

    def _specialised(self) -> Program:
        rewriter = self._rewriter
        for old, source in self._outside.inputs.items():
            if old not in rewriter.values:
                rewriter.bind([old], [self._fixed(old, source)], horizon=0)
        self._captured.program.body.parameters = olds = list(self._outside.inputs)
        body = with_gradients(self._captured).body
        rewriter.bind(body.parameters, [rewriter.values[old] for old in olds], horizon=0)
        rewriter.region(body)
        inputs = [value for _, value in self._inputs]
        inputs += [value for _, _, value in self._weights.values()]
        return Program(self._call.name, Region(inputs, rewriter.builder.nodes))

    def _fixed(self, old: Value, source: Source) -> Value:
        example = self._outside.example(source)
        if not isinstance(old.type, Array):
            # What uses an object, such as a random generator, is refused with its own line.
            return self._rewriter.builder.constant(None if old.type == Object() else example)
        if id(example) not in self._weights:
            name = self._tracer.plain_name(source.path)
            taken = {name for name, *_ in self._weights.values()}
            choices = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
            name = next(choice for choice in choices if choice not in taken)
            self._weights[id(example)] = name, example, Value(type_of(example))
        return self._weights[id(example)][-1]

    def _check_steps(self, program: Program) -> None:
        for node in program.body.walk():
            if node.location in self._tracer.handled and node.op.may_raise(*node.operand_types):
                raise handled_refusal(node.location)

    def _check_weights(self, contents: Contents) -> None:
        """Each weight is stored apart, which shows only if one is written."""
        weights = list(contents.weights.items())
        for position in written_inputs(contents.program):
            if position >= len(contents.inputs):
                name, written = weights[position - len(contents.inputs)]
                for other, array in weights:
                    if array is not written and np.shares_memory(array, written):
                        cause = f"`{name}` is written, and shares its memory with `{other}`"
                        raise refusal(self._call.location, cause, "keep one, and slice it inside")


def _serves_python(node: Node) -> bool:
    if isinstance(node.op, Host):
        return any(node.op.function is function for function in _ERROR_STATE)
    return isinstance(node.op, Checkpoint)


def _renumbered(program: Program, endings: Sequence[Ending | Exception]) -> list[Ending]:
    """The endings of the exits that are left."""
    kept: list[Ending] = []
    for node in program.body.walk():
        if isinstance(node.op, Exit):
            if isinstance(ending := endings[node.op.number], Exception):
                raise ending
            node.op = Exit(len(kept))
            kept.append(ending)
    return kept
