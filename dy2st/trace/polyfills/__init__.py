"""Builtins, written in plain Python for the tracer to inline.

After a side exit their frames run on in the evaluator, so each is right on real values too.
"""

from dy2st.trace.polyfills import (  # noqa: F401
    builtin_functions,
    calling_iterators,
    containers,
    deques,
    iterators,
    mappings,
    standard_library,
)
from dy2st.trace.polyfills.registry import POLYFILLS

__all__ = ["POLYFILLS"]
