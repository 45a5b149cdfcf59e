"""Binary cross-entropy, element by element."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dy2st.autodiff.marking import with_gradient, without_gradient
from dy2st.ops.arguments import floats, shaped_like
from dy2st.ops.modes import array, expect, own_composite

_LEAST_LOGARITHM = -100
_LABEL_TOLERANCE = 1e-6
_LEAST_DIVISOR = 1e-5
_LEAST_VARIANCE = 1e-12


@own_composite
def bce_loss(input: ArrayLike, label: ArrayLike) -> NDArray[Any]:
    """The loss of probabilities against labels of the same shape and dtype."""
    p = floats(input, "input")
    z = shaped_like(label, "label", p)
    if z.dtype != p.dtype:
        raise ValueError(f"`label` must have the dtype of `input`, {p.dtype}, not {z.dtype}")
    expect(np.all((p >= 0) & (p <= 1)), "`input` must hold probabilities, in [0, 1]")
    with np.errstate(divide="ignore"):
        log_yes = np.maximum(np.log(p), _LEAST_LOGARITHM)
        log_no = np.maximum(np.log1p(-p), _LEAST_LOGARITHM)
    loss = array(-z * log_yes - (1 - z) * log_no)
    least = max(_LEAST_VARIANCE, float(np.finfo(p.dtype).tiny))
    return array(with_gradient(loss, p, lambda g: g * (p - z) / np.maximum(p * (1 - p), least)))


@own_composite
def sigmoid_cross_entropy_with_logits(
    x: ArrayLike,
    label: ArrayLike,
    pos_weight: ArrayLike | None = None,
    normalize: bool = False,
    ignore_index: int = -100,
) -> NDArray[Any]:
    """`(1 - label) * x + pos_weight * softplus(-x)`, and 0 where the label is `ignore_index`.

    `normalize` divides by the number of labels that are not ignored.
    """
    logits = floats(x, "x")
    dtype = logits.dtype
    z = without_gradient(shaped_like(label, "label", logits).astype(dtype, copy=False))
    weight = 1
    if pos_weight is not None:
        weight = shaped_like(pos_weight, "pos_weight", logits).astype(dtype, copy=False)
    # softplus(-x) is softplus(x) - x: each side of 0 takes the form that neither overflows
    # nor cancels.
    negative = logits < 0
    slope = np.where(negative, 1 - weight - z, 1 - z)
    loss = slope * logits + weight * np.log1p(np.exp(np.where(negative, logits, -logits)))
    loss = np.where(np.trunc(z) == ignore_index, 0, loss)
    if normalize:
        counted = np.sum(np.abs(z - ignore_index) > _LABEL_TOLERANCE)
        wide = np.promote_types(dtype, np.float32)  # a count overflows float16
        loss = (loss / np.maximum(counted, _LEAST_DIVISOR).astype(wide)).astype(dtype)
    return array(loss)
