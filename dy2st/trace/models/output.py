"""Printing. A stream from outside is an input of the program, and an object words itself."""

from __future__ import annotations

import io
from typing import Any

from dy2st.trace.libraries import is_immutable
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Ref


@models(print)
def print_values(tracer: Tracer, /, *values: Any, **options: Any) -> Any:
    file = tracer.resolve(options.get("file"))
    if any(_words_itself(tracer.resolve(value)) for value in values):
        return TailCall(protocols.print_as_text, (values, tracer.new_dict(options)))
    if isinstance(file, Ref) and file.cls in (io.StringIO, io.TextIOWrapper) and file.source:
        return TailCall(print, values, {**options, "file": tracer.outside.as_input(file)})
    return DECLINED


def _words_itself(value: Any) -> bool:
    if not isinstance(value, Ref):
        return isinstance(value, tuple) and type(value) is not tuple
    return issubclass(value.cls, BaseException) or not is_immutable(value.cls)
