"""What the polyfills of NumPy's functions need from the tracer."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.trace.models.classes import is_callable
from dy2st.trace.models.registry import models
from dy2st.trace.polyfills import numpy_functions
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound


@models(np.vectorize)
def vectorize(
    tracer: Tracer, /, pyfunc: Any = None, otypes: Any = None, *others: Any, **options: Any
) -> Compound:
    if others or options or not is_callable(tracer, pyfunc):
        raise Unsupported("`np.vectorize` has an option other than `otypes`, or no function")
    return Compound(np.vectorize, (pyfunc, _type_codes(np.vectorize(id, tracer.reveal(otypes)))))


@models(np.vectorize.__call__)
def call_vectorized(tracer: Tracer, vectorized: Any, /, *arguments: Any, **keywords: Any) -> Any:
    vectorized = tracer.resolve(vectorized)
    if isinstance(vectorized, Compound):
        parts = vectorized.parts
    elif vectorized.excluded or vectorized.cache or vectorized.signature:
        raise Unsupported("`np.vectorize` has an option other than `otypes`")
    else:
        parts = tracer.outside.hold(vectorized.pyfunc, "pyfunc"), _type_codes(vectorized)
    return TailCall(numpy_functions.call_vectorized, (*parts, *arguments), keywords)


def _type_codes(vectorized: Any) -> str | None:
    if vectorized.otypes is None:
        return None
    return "".join(np.dtype(otype).char for otype in vectorized.otypes)
