"""Gradients against central differences, along a random direction for each float argument."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from dy2st.autodiff.inlined.transforms import grad, is_float
from dy2st.autodiff.trees import leaves_of
from dy2st.static.function import to_static
from dy2st.verification.calls import Arguments, Function, Trial, compilation
from dy2st.verification.comparison import Difference
from dy2st.verification.divergence import op_label
from dy2st.verification.noise import SteadyNoise
from dy2st.verification.report import Culprit
from dy2st.verification.swallowing import LastBitOfSums, Sums, Unrounded
from dy2st.verification.weighted_loss import Call, float_outputs, weighted_loss
from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Cast, Ufunc
from dy2st_ops.library.host import Host
from dy2st_ops.library.numbers import Arithmetic, Math, ToScalar
from dy2st_runtime.interpreter import Observer

_Measure = TypeVar("_Measure")

_STEPS = (1e-5, 1e-6, 1e-4, 1e-7, 1e-3)
_SCALES = (0.7, 0.9, 1.1, 1.3)
_AGREEMENT = 1e-5  # relative; a slope that two steps give this closely is trusted
_DISAGREEMENT = 1e-4
_SHARPNESS = 1e-3  # relative; a slope must be known this closely to confirm a gradient
_ZERO = 1e-12  # but for a gradient that is no larger, as no slope of 0 is sharp
_ROUNDING = 1e-14  # of a value, relative
_SIGNIFICANCE = 1e4  # a slope below so many times its noise is as good as 0
# The last result of each is flat between its jumps.
_STAIRCASES = (
    *(np.floor, np.ceil, np.rint, np.trunc, np.round, round),
    *(np.floor_divide, np.sign, np.modf),
)


class NoGradient(Exception):
    """There is nothing to differentiate, or it cannot be done."""


class _CallFailed(NoGradient):
    """The function raised, by no fault of ours."""


@dataclass(slots=True)
class GradientCheck:
    differences: list[Difference] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # no clear slope at these arguments
    largest_error: float | None = None
    culprit: Culprit | None = None


def check_gradients(function: Function, example: Arguments, seed: int) -> GradientCheck:
    """All is done in double precision, since differences of float32 values are mostly noise."""
    random = np.random.default_rng(seed)
    loss = _Loss(function, example.map(_in_double_precision), random)
    gradients = loss.gradients()
    check = GradientCheck()
    for position, (path, gradient) in enumerate(zip(loss.paths, gradients, strict=True)):
        direction = _direction(loss.point[position], random)
        along = functools.partial(_moved, loss.evaluate, loss.point, position, direction)
        claimed = _inner(np.asarray(gradient), direction)
        slope = _slope_to_judge(claimed, along)
        if slope is None or _is_excused(claimed, slope, loss, position, direction):
            check.undecided.append(path)
            continue
        check.largest_error = max(check.largest_error or 0, slope.relative_error(claimed))
        if not slope.admits(claimed):
            detail = f"a slope of {claimed:.8g}, where central differences give {slope.value:.8g}"
            check.differences.append(Difference(f"the gradient by {path}", "values", detail))
    if check.differences:
        rules = _RuleChecker(random)
        loss.interpret(loss.point, rules)
        check.culprit = rules.culprit
    return check


def _is_excused(claimed: float, slope: _Slope, loss: _Loss, position: int, direction: Any) -> bool:
    """Whether they differ for a reason that is no fault of the gradient."""
    if slope.admits(claimed):
        return False
    again = _claims_rounded_otherwise(loss, position, direction)
    is_rounding = any(abs(claimed - slope.value) < 4 * abs(claimed - other) for other in again)
    if is_rounding or _climbs_stairs(loss, position, direction):
        return True
    if _is_lost_in_a_sum(abs(claimed - slope.value), loss, position, direction):
        return True
    if _is_lost_in_a_cast(claimed, loss, position, direction):
        return True
    return _collapses_under_noise(slope, loss, position, direction)


def _claims_rounded_otherwise(loss: _Loss, position: int, direction: Any) -> Iterator[float]:
    """A gradient is linear in the weights, even a wrong one, but for large terms that cancel.

    What those leave changes with the weights' last bits, and may lack another result's term.
    """

    def claim(scales: Any) -> float:
        return _inner(loss.gradients(scales)[position], direction)

    yield from (claim(scale) / scale for scale in _SCALES)
    results = range(loss.result_count)
    yield sum(claim([float(each == alone) for each in results]) for alone in results)


def _is_lost_in_a_sum(error: float, loss: _Loss, position: int, direction: Any) -> bool:
    """Whether a last bit of the sums that the longest step reaches weighs more than that step."""
    step, here, there = max(_STEPS), Sums(), Sums()
    plain = loss.interpret(loss.point, here)
    _moved(functools.partial(loss.interpret, observer=there), loss.point, position, direction, step)
    noise = functools.partial(LastBitOfSums, here.unlike(there))
    return any(
        _keeps_the_path(loss, noise(outwards=way))
        and error * step < abs(loss.interpret(loss.point, noise(outwards=way)) - plain)
        for way in (False, True)
    )


def _is_lost_in_a_cast(claimed: float, loss: _Loss, position: int, direction: Any) -> bool:
    """Whether the slope confirms the claim only once nothing is rounded to float32."""

    def is_confirmed(observer: Observer | None) -> bool:
        evaluate = functools.partial(loss.interpret, observer=observer)
        along = functools.partial(_moved, evaluate, loss.point, position, direction)
        slope = _slope_to_judge(claimed, along)
        return slope is not None and slope.confirms(claimed)

    return is_confirmed(Unrounded()) and not is_confirmed(None)


def _collapses_under_noise(slope: _Slope, loss: _Loss, position: int, direction: Any) -> bool:
    """As behind a divisor that is all noise."""
    step = _STEPS[0]

    def slope_under(noise: Observer) -> float:
        evaluate = functools.partial(loss.interpret, observer=noise)
        up, down = (_moved(evaluate, loss.point, position, direction, s) for s in (step, -step))
        return (up - down) / (2 * step)

    if abs(slope.value) < _SIGNIFICANCE * slope.noise:
        return False
    noises = (noise for noise in map(SteadyNoise, (1, -1)) if _keeps_the_path(loss, noise))
    return any(abs(slope_under(noise)) < abs(slope.value) / 4 for noise in noises)


def _keeps_the_path(loss: _Loss, noise: Observer) -> bool:
    """Noise that leads onto another path proves nothing."""
    return loss.stairs(loss.point, noise).heights == loss.stairs(loss.point).heights


def _climbs_stairs(loss: _Loss, position: int, direction: Any) -> bool:
    """Whether even the least step changes a rounded value or a condition.

    The gradient is that of the path taken, which need not be the slope of the paths beside it.
    """
    one, other = (_moved(loss.stairs, loss.point, position, direction, s) for s in (0, min(_STEPS)))
    return (one.heights, one.fine_heights) != (other.heights, other.fine_heights)


class _Stairs(Observer):
    def __init__(self, noise: Observer | None = None) -> None:
        self.heights: list[bytes] = []
        self.fine_heights: list[bytes] = []  # on stairs that are finer than a last bit
        self._noise = noise

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        match node.op:
            case Ufunc(function) | Host(function) if function in _STAIRCASES:
                self.heights.append(np.asarray(results[-1]).tobytes())
            case (
                Ufunc(np.remainder | np.fmod | np.divmod)
                | Arithmetic("floordiv" | "mod")
                | Math("fmod")
            ):
                quotients = np.floor_divide(*operands)
                are_fine = is_float(quotients) and np.any(np.spacing(abs(quotients)) > 1)
                (self.fine_heights if are_fine else self.heights).append(quotients.tobytes())
            case Ufunc(np.heaviside):
                self.heights.append(np.sign(operands[0]).tobytes())
            case Ufunc(np.copysign) | Math("copysign"):
                # At 0 its kink and its jump may cancel, as in `copysign(x, x)`.
                self.heights += (
                    np.signbit(operands[1]).tobytes(),
                    np.equal(operands[0], 0).tobytes(),
                )
            case Ufunc(np.maximum | np.minimum | np.fmax | np.fmin):
                # Kinks at a tie may cancel in the function, but not in its halved gradients.
                self.heights.append(np.equal(*operands).tobytes())
            case Cast(dtype) | ToScalar(dtype) if dtype == np.float16 and is_float(operands[0]):
                # Its stairs are wider than any step, so it is enough that the operand moves.
                self.heights.append(np.asarray(operands[0]).tobytes())
            case _ if any(map(is_float, operands)):
                self.heights += (np.asarray(x).tobytes() for x in results if _is_whole(x))
        return self._noise.applied(node, operands, results) if self._noise else results


class _Loss:
    """A random weighted sum of what the function gives. `point` holds its float arguments."""

    def __init__(self, function: Function, example: Arguments, random: np.random.Generator) -> None:
        floats = [pair for pair in _named_leaves(example) if is_float(pair[1])]
        if not floats:
            raise NoGradient("no argument is a float")
        self.paths, self.point = zip(*floats, strict=True)
        self._trial = Trial(example, {"the function": function})
        self._call = Call(function, example.args, example.kwargs)
        outputs = self._contained(lambda: float_outputs(self.point, self._call), False, None)
        self._weights = tuple(_direction(output, random, scaled=False) for output in outputs)
        self.result_count = len(outputs)
        self._gradient = to_static(grad(weighted_loss))
        self._interpreted = to_static(weighted_loss, backend="interpreter")

    def gradients(self, scales: Any = 1.0) -> Any:
        """With all weights times a number, or each result's times its own."""
        each = np.broadcast_to(scales, self.result_count).tolist()
        weights = tuple(scale * weight for scale, weight in zip(each, self._weights, strict=True))
        call = functools.partial(self._gradient, self.point, self._call, weights)
        return self._contained(call, True, None)

    def evaluate(self, point: tuple[Any, ...]) -> float:
        return self._run(weighted_loss, point, None)

    def interpret(self, point: tuple[Any, ...], observer: Observer | None = None) -> float:
        return self._run(self._interpreted, point, observer)

    def stairs(self, point: tuple[Any, ...], noise: Observer | None = None) -> _Stairs:
        self.interpret(point, stairs := _Stairs(noise))
        return stairs

    def _run(self, loss: Function, point: Any, observer: Observer | None) -> float:
        call = functools.partial(loss, point, self._call, self._weights)
        try:
            return float(self._contained(call, loss is not weighted_loss, observer))
        except _CallFailed:  # the step changed a shape, or left the function's domain
            return np.nan

    def _contained(self, call: Function, is_compiled: bool, observer: Observer | None) -> Any:
        results = []
        with compilation(is_compiled):
            run = self._trial.run(lambda *_, **__: results.append(call()), None, observer)
        if run.faults:
            raise NoGradient(run.faults[0])
        if run.error:
            raise _CallFailed(f"{type(run.error).__name__}: {run.error}")
        return results[0]


def _named_leaves(example: Arguments) -> Iterator[tuple[str, Any]]:
    known = {id(array): path for path, array in example.arrays().items()}
    for name, value in example.by_name.items():
        for number, leaf in enumerate(leaves_of(value)):
            yield name if leaf is value else known.get(id(leaf), f"item {number} of {name}"), leaf


@dataclass(frozen=True, slots=True)
class _Slope:
    value: float
    spread: float  # between two estimates of it
    noise: float

    @property
    def is_smooth(self) -> bool:
        return self.spread <= _AGREEMENT * abs(self.value) + self.noise

    @property
    def doubt(self) -> float:
        return 4 * (self.spread + self.noise)

    def admits(self, claimed: float) -> bool:
        return abs(claimed - self.value) <= _DISAGREEMENT * abs(self.value) + self.doubt

    def confirms(self, claimed: float) -> bool:
        """A noisy slope admits anything."""
        is_sharp = self.doubt <= _SHARPNESS * abs(self.value)
        return self.is_smooth and is_sharp and self.admits(claimed)

    def relative_error(self, claimed: float) -> float:
        scale = max(abs(claimed), abs(self.value), _SIGNIFICANCE * self.noise)
        error = abs(claimed - self.value) / scale
        return error if np.isfinite(error) else 1.0


def _slope_to_judge(claimed: float, along: Callable[[float], float]) -> _Slope | None:
    """A smooth slope that confirms the claim, or one that refutes it as all steps do that can tell.

    There is neither at a kink or a jump, or where a step of lower precision hides the slope.
    """
    middle, slopes = along(0), []
    for step in _STEPS:
        slopes.append(_slope(along, middle, step))
        if slopes[-1].confirms(claimed):
            return slopes[-1]
    smooth = [slope for slope in slopes if slope.is_smooth]
    if refuting := next((slope for slope in smooth if not slope.admits(claimed)), None):
        admitting = (slope for slope in slopes if slope.admits(claimed))
        cannot_tell = all(slope.is_smooth and slope.admits(refuting.value) for slope in admitting)
        return refuting if cannot_tell else None
    return smooth[0] if smooth and abs(claimed) <= _ZERO else None


def _slope(along: Callable[[float], float], middle: float, step: float) -> _Slope:
    near, far = ((along(size), along(-size)) for size in (step, 2 * step))
    value, coarser = (near[0] - near[1]) / (2 * step), (far[0] - far[1]) / (4 * step)
    # A smooth curve bends four times as much over twice the distance, and a kink twice.
    kink = abs(4 * (sum(near) - 2 * middle) - (sum(far) - 2 * middle)) / step
    return _Slope(value, max(abs(value - coarser), kink), _ROUNDING * max(abs(middle), 1) / step)


def _moved(
    function: Callable[[Any], _Measure],
    point: Sequence[Any],
    position: int,
    direction: Any,
    step: float,
) -> _Measure:
    value = point[position]
    moved = value + step * direction
    return function((*point[:position], _like(value, moved), *point[position + 1 :]))


def _like(value: Any, moved: Any) -> Any:
    """In the same memory order too, which decides whether a `reshape` sees a later write."""
    if not isinstance(value, np.ndarray):
        return type(value)(moved)
    array = np.empty_like(value)
    array[...] = moved
    return array


def _direction(like: Any, random: np.random.Generator, scaled: bool = True) -> Any:
    """`scaled` makes it as large as the value, so that one step suits all magnitudes."""
    direction = random.standard_normal(np.shape(like))
    if np.iscomplexobj(like):
        direction = direction + 1j * random.standard_normal(np.shape(like))
    magnitudes = np.abs(np.asarray(like)[np.isfinite(like)])
    return direction * ((magnitudes.mean() or 1) if scaled and magnitudes.size else 1)


def _inner(gradient: Any, direction: Any) -> float:
    with np.errstate(all="ignore"):
        return float(np.sum(np.real(np.conj(gradient) * direction)))


def _in_double_precision(path: str, value: Any) -> Any:
    is_narrow = isinstance(value, np.ndarray | np.generic) and value.dtype.char in "efF"
    return value.astype(np.promote_types(value.dtype, np.float64)) if is_narrow else value


class _RuleChecker(Observer):
    """Checks the rule of each op on its own, at the operands that it first meets."""

    def __init__(self, random: np.random.Generator) -> None:
        self.culprit: Culprit | None = None
        self._random = random
        self._seen: set[Node] = set()

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if (
            not self.culprit
            and node not in self._seen
            and len(results) == 1
            and _is_float64(results[0])
        ):
            self._seen.add(node)
            # A rule may count on being captured, and then cannot be judged here.
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                if self._has_wrong_rule(node, operands, results[0]):
                    self.culprit = Culprit((op_label(node.op),), node.location)
        return results

    def _has_wrong_rule(self, node: Node, operands: Sequence[Any], result: Any) -> bool:
        def weighted(point: Sequence[Any]) -> float:
            return _inner(node.op.kernel(*point), weights)

        weights = np.asarray(_direction(result, self._random, scaled=False))[()]
        numeric = [np.float64(x) if type(x) is float else x for x in (result, *operands)]
        for position, gradient in enumerate(node.op.gradient(weights, *numeric) or ()):
            if _is_float64(operands[position]) and gradient is not None:
                direction = _direction(operands[position], self._random)
                along = functools.partial(_moved, weighted, operands, position, direction)
                claimed = _inner(gradient, direction)
                if (slope := _slope_to_judge(claimed, along)) and not slope.admits(claimed):
                    return True
        return False


def _is_whole(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biu"
    return isinstance(value, int)


def _is_float64(value: Any) -> bool:
    return is_float(value) and np.result_type(value) == np.float64
