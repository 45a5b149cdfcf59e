"""Which names capture supports, and how. Running this module rewrites the manual's table.

The names come from the registry. How each one runs is seen by capturing the samples.
"""

import collections
import contextlib
import functools
import importlib
import textwrap
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import dy2st
from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import current_capture
from dy2st.trace.libraries import identity_of
from dy2st.trace.models import MODELS
from dy2st.trace.polyfills import POLYFILLS
from dy2st_ops.library.host import Host
from numpy_api.table import all_samples

MANUAL = Path(__file__).parents[2] / "docs" / "numpy-support.md"
MARKER = "<!-- The rest is written by tests/numpy_api/support.py. -->"
VERSION = "NumPy " + ".".join(np.__version__.split(".")[:2])

_SERIES = ("polynomial", "chebyshev", "legendre", "laguerre", "hermite", "hermite_e")
_MODULES = (
    *("numpy", "numpy.linalg", "numpy.fft", "numpy.random", "numpy.lib.stride_tricks"),
    *(f"numpy.polynomial.{family}" for family in _SERIES),
    "scipy.special",
)
_CLASSES = {
    "ndarray": np.ndarray,
    "ufunc": np.ufunc,
    "numpy.random.Generator": np.random.Generator,
    "numpy.random.RandomState": np.random.RandomState,
}
_WAYS = {
    frozenset([False]): "Native",
    frozenset([False, True]): "Native, or through NumPy for some arguments",
    frozenset([True]): "Through NumPy",
}


def _is_inlined(function):
    return identity_of(function) in MODELS or identity_of(function) in POLYFILLS


def supported():
    """For each owner and name, its composite; None for what capture inlines."""
    found = {}
    for owner in _MODULES:
        module = importlib.import_module(owner)
        registry.load_for(owner)
        for name, value in vars(module).items():
            if name.startswith("_"):
                continue
            if (type(value), "__getitem__") in registry.METHODS:
                found[owner, name] = registry.METHODS[type(value), "__getitem__"]
            elif callable(value) and (value in registry.FUNCTIONS or _is_inlined(value)):
                found[owner, name] = registry.FUNCTIONS.get(value)
    for owner, wanted in _CLASSES.items():
        for (cls, name), composite in {**registry.METHODS, **registry.ATTRIBUTES}.items():
            if cls is wanted and not name.startswith("_"):
                found[owner, name] = composite
    return found


@functools.cache
def observed():
    """For each composite that a sample reaches, whether its calls made host calls."""
    uses_host = collections.defaultdict(set)

    def watched(composite, /, *arguments, **keywords):
        nodes = current_capture.get().builder.nodes
        before = len(nodes)
        result = composite(*arguments, **keywords)
        uses_host[composite].add(any(isinstance(node.op, Host) for node in nodes[before:]))
        return result

    supported()
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        for table in (registry.FUNCTIONS, registry.METHODS, registry.ATTRIBUTES):
            watchers = {key: functools.partial(watched, each) for key, each in table.items()}
            stack.enter_context(mock.patch.dict(table, watchers))
        for sample in all_samples():
            compiled = dy2st.to_static(sample.function, full_graph=True, backend="interpreter")
            compiled.program(*sample.arguments(next(sample.runs())))
    return {None: {False}, **uses_host}


def table():
    names = collections.defaultdict(list)
    for (owner, name), composite in sorted(supported().items()):
        names[owner, _WAYS[frozenset(observed()[composite])]].append(f"`{name}`")
    text = f"{MARKER}\n\nThe names are those of {VERSION}.\n"
    for owner in (*_MODULES, *_CLASSES):
        text += f"\n### `{owner}`\n\n"
        for way in _WAYS.values():
            if listed := ", ".join(names[owner, way]):
                text += textwrap.fill(f"- **{way}:** {listed}", 100, subsequent_indent="  ") + "\n"
    return text


if __name__ == "__main__":
    MANUAL.write_text(MANUAL.read_text().partition(MARKER)[0] + table())
