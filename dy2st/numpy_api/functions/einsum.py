"""`einsum`, as diagonals, sums and products: of two operands at a time, where that is safe."""

from __future__ import annotations

import functools
import itertools
import operator
import string
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_array, as_dtype, as_operand, cast
from dy2st.numpy_api.functions.arguments import sizes
from dy2st.numpy_api.functions.blocks import arranged_by, copied, delivered, permuted, reshaped
from dy2st.numpy_api.functions.products import finite_if_complex, sum_of_products
from dy2st.numpy_api.functions.reductions import reduce_with
from dy2st.numpy_api.indexing import transposed
from dy2st.numpy_api.probing import delegate
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import ArrayLike, apply, check, class_of, from_size, require
from dy2st.numpy_api.ufuncs import all_of, result_dtype
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.views import Diagonal
from dy2st_ops.relations import equal
from dy2st_ops.sizes import Shape, Size, product_of

Label: TypeAlias = str | int  # a letter, or a place in the ellipsis, counted from its end


class Term(NamedTuple):
    array: Any
    labels: list[Label]

    def sizes_of(self, labels: Sequence[Label]) -> Shape:
        return tuple(sizes(self.array)[self.labels.index(label)] for label in labels)

    def along(self, labels: Sequence[Label]) -> Any:
        """The array with its axes in this order, and one of size 1 for each label that it lacks."""
        if not self.labels:
            return self.array
        axes = [self.labels.index(label) if label in self.labels else None for label in labels]
        return transposed(self.array, axes)


@implements(np.einsum)
def einsum(
    subscripts: Any,
    /,
    *operands: ArrayLike,
    out: Any = None,
    dtype: Any = None,
    optimize: Any = False,
) -> Any:
    if class_of(subscripts) is not str:
        subscripts, operands = _spelled(subscripts, *operands)
    if not isinstance(subscripts, str):
        raise Unsupported("the subscripts of `einsum` are not a constant string")
    arrays = [as_array(operand) for operand in operands]
    inputs, output = _parse(subscripts, [array.ndim for array in arrays])
    terms = [_without_repeats(Term(*pair)) for pair in zip(arrays, inputs, strict=True)]
    if len(terms) == 1 and len(terms[0].labels) == len(output):
        return _moved(terms[0], output, dtype, out)

    dtype = result_dtype(*arrays) if dtype is None else as_dtype(dtype)
    if not all(np.can_cast(array.dtype, dtype) for array in arrays):
        raise TypeError(f"einsum: an operand cannot safely be cast to {dtype}")
    if dtype == np.float16 and len(terms) != 2:  # it rounds as often as its iterator pauses
        options = {"dtype": dtype, "optimize": optimize}
        return delivered(delegate(np.einsum, subscripts, *arrays, shapes=None, **options), out)
    converted = [Term(cast(array, dtype), labels) for array, labels in terms]
    contract = _in_pairs if optimize or _suits_pairs(converted, output) else _all_at_once
    result = as_operand(contract(converted, output).along(output))
    if optimize or out is not None:
        return delivered(result, out)
    # NumPy walks the output's labels, and then the others by the alphabet.
    summed = sorted({label for term in terms for label in term.labels if label not in output})
    walked = [term.along([*output, *summed]) for term in terms]
    return arranged_by(walked, result)


def _moved(term: Term, output: list[Label], dtype: Any, out: Any) -> Any:
    array, labels = term
    if dtype is not None and (out is not None or np.dtype(dtype) != array.dtype):
        raise Unsupported("`einsum` only moves axes, and has a `dtype=`", "use `astype`")
    view = permuted(array, [labels.index(label) for label in output])
    if out is None:
        return as_operand(view)
    ends_negative_zeros = array.dtype.kind in "fc" and not releases.EINSUM_MOVES_WITHOUT_ADDING
    return delivered(view + 0 if ends_negative_zeros else as_operand(copied(view)), out)


def _suits_pairs(terms: Sequence[Term], output: list[Label]) -> bool:
    """Whether sums may be taken before all factors are in, which NumPy's rule does not do."""
    if terms[0].array.dtype.kind not in "fc" or len(terms) == 1:
        return True
    if len(terms) == 2:
        # NumPy also sums one operand first, but gives 0 for no terms, even beside a NaN.
        return bool(from_size(_count_of_lone_terms(terms[0], terms[1], output)) != 0)
    labels = {label for term in terms for label in term.labels}
    if any(len(term.labels) == len(labels) for term in terms):
        return False  # pairs would save no work
    return bool(functools.reduce(operator.and_, (_is_moderate(x, len(terms)) for x, _ in terms)))


def _count_of_lone_terms(left: Term, right: Term, output: list[Label]) -> Size:
    """Along the summed axes that only one of them has."""
    return product_of(
        size
        for term, other in ((left, right), (right, left))
        for label, size in zip(term.labels, sizes(term.array), strict=True)
        if label not in output and label not in other.labels
    )


def _is_moderate(array: Any, factors: int) -> Any:
    """Whether a sum of products of so many such numbers stays clear of overflow and underflow."""
    limits, magnitude = np.finfo(array.dtype), abs(array)
    least = (limits.smallest_normal / limits.eps) ** (1 / factors)
    return all_of((magnitude == 0) | ((magnitude >= least) & (magnitude <= 1 / least)))


def _all_at_once(terms: Sequence[Term], output: list[Label]) -> Term:
    summed = dict.fromkeys(label for term in terms for label in term.labels if label not in output)
    *first, last = (term.along([*output, *summed]) for term in terms)
    axes = range(len(output), len(output) + len(summed))
    return Term(sum_of_products(functools.reduce(operator.mul, first), last, axes), output)


def _in_pairs(terms: list[Term], output: list[Label]) -> Term:
    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        first, second = min(pairs, key=lambda pair: _rank_of_product(terms, pair, output))
        needed = _needed_after(terms, (first, second), output)
        right, left = terms.pop(second), terms.pop(first)
        terms.append(_product(left, right, needed))
    return _summed(terms[0], output)


def _spelled(*interleaved: Any) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and the operands, from operands that alternate with lists of numbers."""

    def letters(numbers: Sequence[Any]) -> str:
        alphabet = string.ascii_uppercase + string.ascii_lowercase
        return "".join("..." if number is ... else alphabet[number] for number in numbers)

    subscripts = ",".join(map(letters, interleaved[1::2]))
    if len(interleaved) % 2:
        return f"{subscripts}->{letters(interleaved[-1])}", interleaved[:-1:2]
    return subscripts, interleaved[::2]


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[Label]], list[Label]]:
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    inputs = [
        _labels(text, rank - len(text.replace("...", "")))
        for text, rank in zip(texts, ranks, strict=True)
    ]
    if [len(labels) for labels in inputs] != list(ranks):
        raise ValueError("einsum: the subscripts do not match the operands' ranks")
    every = [label for labels in inputs for label in labels]
    ellipsis = {label for label in every if isinstance(label, int)}
    if not arrow:
        single = (label for label in every if isinstance(label, str) and every.count(label) == 1)
        right = "..." + "".join(sorted(single))
    output = _labels(right, len(ellipsis))
    if len(set(output)) < len(output) or not ellipsis <= set(output) <= set(every):
        raise ValueError("einsum: the output's subscripts do not match the inputs'")
    return inputs, output


def _labels(text: str, ellipsis_rank: int) -> list[Label]:
    before, dots, after = text.partition("...")
    if not set(before + after) <= set(string.ascii_letters):
        raise ValueError("einsum: subscripts must be letters")
    return [*before, *(range(-ellipsis_rank, 0) if dots else ()), *after]


def _without_repeats(term: Term) -> Term:
    """A label that occurs twice takes a diagonal."""
    array, labels = term
    for label in labels:
        places = [axis for axis, other in enumerate(labels) if other == label][:2]
        if len(places) == 2:
            others = [axis for axis in range(len(labels)) if axis not in places]
            first, second = (sizes(array)[axis] for axis in places)
            require(equal(first, second, "einsum: the sizes of a repeated subscript differ"))
            diagonal = apply(Diagonal(), transposed(array, others + places))
            return _without_repeats(Term(diagonal, [*(labels[axis] for axis in others), label]))
    return term


def _needed_after(terms: Sequence[Term], pair: Collection[int], output: list[Label]) -> set[Label]:
    rest = (term.labels for position, term in enumerate(terms) if position not in pair)
    return set(output).union(*rest)


def _rank_of_product(terms: Sequence[Term], pair: Collection[int], output: list[Label]) -> int:
    labels = {label for position in pair for label in terms[position].labels}
    return len(labels & _needed_after(terms, pair, output))


def _summed(term: Term, needed: Collection[Label]) -> Term:
    array, labels = term
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    if not axes:
        return term
    total = reduce_with(np.add, array, axes, array.dtype)
    return Term(total, [label for label in labels if label in needed])


def _product(left: Term, right: Term, needed: set[Label]) -> Term:
    left, right = _summed(left, {*needed, *right.labels}), _summed(right, {*needed, *left.labels})
    batch = [label for label in left.labels if label in right.labels and label in needed]
    inner = [label for label in left.labels if label not in needed]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    lengths = list(zip(left.sizes_of(inner), right.sizes_of(inner), strict=True))
    if not inner or not (rows or columns):
        if left.array.dtype.kind in "fc" and any(from_size(a) != from_size(b) for a, b in lengths):
            message = "NumPy may sum one operand before it multiplies by the broadcast one"
            check(all_of(np.isfinite(left.array)) & all_of(np.isfinite(right.array)), message)
        labels = left.labels + columns
        axes = [labels.index(label) for label in inner]
        total = sum_of_products(left.along(labels), right.along(labels), axes)
        return Term(total, [label for label in labels if label in needed])

    for size, other in lengths:
        require(equal(size, other, "einsum: the sizes of a summed subscript differ"))
    matrices = _matrices(left, batch, rows, inner), _matrices(right, batch, inner, columns)
    product = finite_if_complex(apply(Matmul(), *matrices))
    shape = sizes(product)[:-2] + left.sizes_of(rows) + right.sizes_of(columns)
    return Term(reshaped(product, shape), batch + rows + columns)


def _matrices(term: Term, batch: list[Label], rows: list[Label], columns: list[Label]) -> Any:
    matrix = product_of(term.sizes_of(rows)), product_of(term.sizes_of(columns))
    return reshaped(term.along(batch + rows + columns), term.sizes_of(batch) + matrix)
