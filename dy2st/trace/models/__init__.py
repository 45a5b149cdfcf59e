"""Builtins that work on the tracer's heap. Importing this registers them all."""

from dy2st.trace.models import (  # noqa: F401
    attributes,
    classes,
    copies,
    dicts,
    error_state,
    exceptions,
    extreme_sizes,
    generators,
    item_equality,
    iteration,
    loaded_programs,
    numpy_functions,
    operators,
    output,
    sequences,
    sets,
    special_methods,
)
from dy2st.trace.models.registry import DECLINED, MODELS

__all__ = ["DECLINED", "MODELS"]
