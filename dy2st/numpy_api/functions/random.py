"""`numpy.random`: each draw is an ordered host call, so the stream is that of the eager code.

A draw cannot be repeated, so its declared result must be right. The probes that tell its type draw
from a generator of their own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.arguments import axis_from
from dy2st.numpy_api.host import host
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.probing import (
    Sampled,
    actual,
    operand,
    result_types,
    shape_of,
    sizes_from,
    symbolic,
)
from dy2st.numpy_api.registry import FUNCTIONS, Composite, implements, method, named
from dy2st.numpy_api.traced import ArrayLike, IntLike, TracedArray, class_of, size_of
from dy2st_ops.library.elementwise import broadcast_shapes
from dy2st_ops.library.host import Effect
from dy2st_ops.library.views import spliced
from dy2st_ops.records import record
from dy2st_ops.sizes import Shape, maximum

# The parameters that come before `size` and broadcast, each with a valid value for the probe.
_DISTRIBUTIONS: dict[str, dict[str, float]] = {
    "beta": {"a": 1, "b": 1},
    "binomial": {"n": 1, "p": 0.5},
    "chisquare": {"df": 1},
    "exponential": {"scale": 1},
    "f": {"dfnum": 1, "dfden": 1},
    "gamma": {"shape": 1, "scale": 1},
    "geometric": {"p": 0.5},
    "gumbel": {"loc": 0, "scale": 1},
    "hypergeometric": {"ngood": 1, "nbad": 1, "nsample": 1},
    "integers": {"low": 1, "high": 2},
    "laplace": {"loc": 0, "scale": 1},
    "logistic": {"loc": 0, "scale": 1},
    "lognormal": {"mean": 0, "sigma": 1},
    "logseries": {"p": 0.5},
    "negative_binomial": {"n": 1, "p": 0.5},
    "noncentral_chisquare": {"df": 1, "nonc": 1},
    "noncentral_f": {"dfnum": 1, "dfden": 1, "nonc": 1},
    "normal": {"loc": 0, "scale": 1},
    "pareto": {"a": 1},
    "poisson": {"lam": 1},
    "power": {"a": 1},
    "randint": {"low": 1, "high": 2},
    "random": {},
    "random_sample": {},
    "rayleigh": {"scale": 1},
    "standard_cauchy": {},
    "standard_exponential": {},
    "standard_gamma": {"shape": 1},
    "standard_normal": {},
    "standard_t": {"df": 1},
    "triangular": {"left": 0, "mode": 1, "right": 2},
    "uniform": {"low": 0, "high": 1},
    "vonmises": {"mu": 0, "kappa": 1},
    "wald": {"mean": 1, "scale": 1},
    "weibull": {"a": 1},
    "zipf": {"a": 2},
}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


@record(slots=False)
class _Draw:
    """One method of a generator, or of the global state if `generator` is None."""

    name: str
    generator: Any

    def __call__(
        self, arguments: Sequence[Any], keywords: dict[str, Any], shape: Sequence[Any]
    ) -> Any:
        cls = np.random.RandomState if self.generator is None else class_of(self.generator)
        if cls not in (np.random.Generator, np.random.RandomState):
            raise Unsupported(f"`{cls.__name__}` may override how it draws")
        probe = getattr(cls(np.random.PCG64(0)), self.name)
        returns = result_types(probe, arguments, keywords, [shape])
        function = getattr(np.random if self.generator is None else cls, self.name)
        arguments = arguments if self.generator is None else (self.generator, *arguments)
        arguments, keywords = actual((arguments, keywords))
        return host(function, arguments, keywords, returns=returns, effect=Effect.ORDERED)


def _draws(*names: str) -> Callable[[Composite], Composite]:
    """Register a composite, which takes a `_Draw` first, wherever NumPy has these names."""

    def register(composite: Composite) -> Composite:
        def on(name: str, generator: Any, /, *arguments: Any, **keywords: Any) -> Any:
            return composite(_Draw(name, generator), *arguments, **keywords)

        for name in names:
            if hasattr(np.random.RandomState, name):
                implements(getattr(np.random, name))(functools.partial(on, name, None))
                method(name, np.random.RandomState)(functools.partial(on, name))
            if hasattr(np.random.Generator, name):
                method(name, np.random.Generator)(functools.partial(on, name))
        return composite

    return register


def _size(size: Any) -> tuple[Sampled | None, Shape]:
    """The `size` argument as it is passed on, and the shape that it spells."""
    if size is None:
        return None, ()
    sizes = sizes_from(size)
    return Sampled(sizes, (1,) * len(sizes)), symbolic(sizes)


def _parameter(value: ArrayLike, valid: float) -> Sampled:
    value = operand(value)
    ndim = len(shape_of(value))
    return Sampled(value, np.full((1,) * ndim, valid) if isinstance(value, TracedArray) else valid)


@_draws(*_DISTRIBUTIONS)
def distribution(draw: _Draw, /, *arguments: Any, **keywords: Any) -> Any:
    valid = _DISTRIBUTIONS[draw.name]
    positional = dict(zip([*valid, "size", "dtype"], arguments, strict=False))
    if len(positional) < len(arguments) or "out" in keywords:
        raise Unsupported(f"`{draw.name}` is not supported with these arguments")
    given = dict(**positional, **keywords)
    parameters = {
        name: _parameter(given[name], valid[name]) for name in valid if given.get(name) is not None
    }
    size, shape = _size(given.get("size"))
    if size is None:
        shape = broadcast_shapes((), *(shape_of(each.value) for each in parameters.values()))
    return draw((), {**given, **parameters, "size": size}, shape)


@_draws("rand", "randn")
def of_sizes(draw: _Draw, /, *sizes: IntLike) -> Any:
    sizes = tuple(map(as_index, sizes))
    return draw([Sampled(size, 1) for size in sizes], {}, sizes)


@_draws("choice")
def choice(
    draw: _Draw,
    /,
    a: ArrayLike,
    size: Any = None,
    replace: Any = True,
    p: ArrayLike = None,
    **options: Any,
) -> Any:
    a = operand(a)
    size, shape = _size(size)
    if population := shape_of(a):
        axis = axis_from(options.get("axis", 0), len(population))
        if "axis" in options:
            options["axis"] = axis
        shape = spliced(population, axis, *shape)
    else:
        a = Sampled(as_index(a), 1)
    p = None if p is None else _parameter(p, 1.0)
    return draw((a, size, bool(replace), p), options, shape)


def _with_pinned_axis(x: Any, options: dict[str, Any]) -> dict[str, Any]:
    if not set(options) <= {"axis"}:
        raise Unsupported("a shuffle takes no option but `axis`")
    ndim = max(len(shape_of(x)), 1)
    return {name: axis_from(axis, ndim) for name, axis in options.items() if axis is not None}


@_draws("permutation", "permuted")
def permutation(draw: _Draw, /, x: ArrayLike, **options: Any) -> Any:
    x = operand(x)
    shape = shape_of(x) or (maximum(size_of(as_index(x)), 0),)
    return draw([x], _with_pinned_axis(x, options), shape)


@_draws("shuffle")
def shuffle(draw: _Draw, /, x: Any, **options: Any) -> Any:
    if not isinstance(x, TracedArray):
        raise Unsupported(f"a shuffle of a `{class_of(x).__name__}`", "shuffle an array")
    return draw([x], _with_pinned_axis(x, options), ())


@_draws("multinomial")
def multinomial(draw: _Draw, /, n: ArrayLike, pvals: ArrayLike, size: Any = None) -> Any:
    trials, chances = _parameter(n, 1), _parameter(pvals, 1.0)
    *stack, outcomes = shape_of(chances.value)
    size, shape = _size(size)
    if size is None:
        shape = broadcast_shapes(shape_of(trials.value), tuple(stack))
    return draw((trials, chances, size), {}, (*shape, outcomes))


@_draws("dirichlet")
def dirichlet(draw: _Draw, /, alpha: ArrayLike, size: Any = None) -> Any:
    alpha = as_array(alpha)
    size, shape = _size(size)
    return draw((alpha, size), {}, shape + shape_of(alpha))


@_draws("multivariate_normal")
def multivariate_normal(
    draw: _Draw, /, mean: ArrayLike, cov: ArrayLike, size: Any = None, **options: Any
) -> Any:
    if options.get("check_valid") == "raise":
        raise Unsupported("`check_valid='raise'` may fail after the draw")
    mean = as_array(mean)
    size, shape = _size(size)
    return draw((mean, as_array(cov), size), options, shape + shape_of(mean))


@_draws("seed")
def reseed(draw: _Draw, /, seed: Any = None) -> Any:
    function = np.random.seed if draw.generator is None else np.random.RandomState.seed
    arguments = [seed] if draw.generator is None else [draw.generator, seed]
    return host(function, arguments, returns=None, effect=Effect.ORDERED)


# Making a generator is ordered too: two with one seed are still two.
@implements(np.random.default_rng)
def default_rng(seed: Any = None) -> Any:
    if issubclass(class_of(seed), np.random.Generator):
        return seed
    return host(np.random.default_rng, [seed], returns=np.random.Generator, effect=Effect.ORDERED)


def _make(cls: type, /, *arguments: Any, **keywords: Any) -> Any:
    return host(cls, arguments, keywords, returns=cls, effect=Effect.ORDERED)


for _cls in named(np.random, "Generator", "RandomState", "SeedSequence", *_BIT_GENERATORS):
    implements(_cls)(functools.partial(_make, _cls))
for _alias in (np.random.ranf, np.random.sample):
    implements(_alias)(FUNCTIONS[np.random.random_sample])
