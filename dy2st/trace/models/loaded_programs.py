"""A loaded program inside a compiled function: its nodes become part of the capture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import class_of, lift, require, wrap
from dy2st.trace.models.registry import models
from dy2st.trace.polyfills.registry import polyfills
from dy2st.trace.tracer import Tracer
from dy2st_ops.ir import Value
from dy2st_ops.relations import equal
from dy2st_ops.sizes import Size
from dy2st_ops.types import Object
from dy2st_runtime.saved.arguments import check_kind, inputs_from, names_of, weights_from
from dy2st_runtime.saved.contents import Contents, filled
from dy2st_runtime.saved.inlining import inline
from dy2st_runtime.saved.loaded import LoadedProgram


@polyfills(LoadedProgram.__call__)
def call(tracer: Tracer, loaded: Any, /, *args: Any, **kwargs: Any) -> Any:
    return apply(tracer, loaded, tracer.load(tracer.resolve(loaded), "weights"), *args, **kwargs)


@polyfills(LoadedProgram.apply)
def apply(tracer: Tracer, loaded: Any, weights: Any, /, *args: Any, **kwargs: Any) -> Any:
    ref = tracer.resolve(loaded)
    tracer.field(ref, "_description")  # its guard holds for this program alone
    real: LoadedProgram = tracer.outside.example(ref.source)
    if real._code.written:
        # After a failed check Python makes the whole call again, which would write twice.
        cause = "a loaded program that writes to its arguments or weights is called"
        raise Unsupported(cause, "save one that returns the new values")
    named = {name: tracer.reveal(value) for name, value in kwargs.items()}
    contents, given = real._code.contents, tracer.reveal(args)
    inputs = inputs_from(contents.parameters, contents.input_names, given, named, tracer.key)
    inputs += weights_from(contents, tracer.reveal(weights)).values()
    nodes, results, tag = inline(contents, _checked(contents, inputs))
    tracer.builder.nodes += nodes
    pattern, values = tracer.pick(results, wrap(tag))
    if any(isinstance(value.type, Object) for value in values):
        raise Unsupported("a loaded program returns text, or a list that grew at run time")
    return tracer.adopt(filled(pattern, [*map(wrap, values)]))


models(call)(call)
models(apply)(apply)


def _checked(contents: Contents, inputs: Sequence[Any]) -> list[Value]:
    values, named = [], dict[Size, Size]()
    parameters = contents.program.body.parameters
    for name, parameter, given in zip(names_of(contents), parameters, inputs, strict=True):
        values.append(lift(given))
        actual, wanted = values[-1].type, parameter.type
        check_kind(name, actual, wanted, class_of(given))
        for size, length in zip(wanted.shape, actual.shape, strict=True):
            required = size if isinstance(size, int) else named.setdefault(size, length)
            require(equal(length, required, f"`{name}` does not have the shape that was saved"))
    return values
