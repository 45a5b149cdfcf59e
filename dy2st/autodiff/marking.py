"""How a composite shapes its own gradient. Unless one is being taken, each gives its value back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dy2st.autodiff.markers import Cotangents, CustomGradient, SparseRows, StopGradient, Watch
from dy2st.numpy_api.capture import current_capture
from dy2st.numpy_api.conversion import as_numeric
from dy2st.numpy_api.traced import apply, lift, wrap
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Ref


class Span:
    """The run of a function that is being differentiated."""

    reason: Any = None  # why it left the graph
    applying: tuple[Any, ...] = ()  # the custom functions whose rules are running


def open_spans(heap: dict[Ref, Any]) -> list[Ref]:
    """The oldest first."""
    spans = [ref for ref, record in heap.items() if ref.cls is Span and record.removed]
    return sorted(spans, key=lambda span: int(*heap[span].removed))


def _is_differentiating() -> bool:
    tracer = current_capture.get(None)
    return isinstance(tracer, Tracer) and bool(open_spans(tracer.state.heap))


def without_gradient(value: Any) -> Any:
    return apply(StopGradient(), value) if _is_differentiating() else value


def with_gradient(output: Any, value: Any, rule: Callable[[Any], Any]) -> Any:
    """`output`, whose gradient goes by `rule` to `value` and nowhere else."""
    if not _is_differentiating():
        return output
    cotangents = placeholders([output])
    return attached([output], cotangents, [value], [rule(*cotangents)])[0]


def with_sparse_gradient(rows: Any, table: Any, positions: Any) -> Any:
    """`rows`, which are `table[positions]`. If `table` is an input, its gradient lists them."""
    if not _is_differentiating() or not isinstance(table.value.op, Watch):
        return rows
    table.value.op.is_sparse = True
    return apply(SparseRows(), rows, table, positions)


def placeholders(outputs: Sequence[Any]) -> list[Any]:
    """The cotangents that a backward rule is captured on."""
    return [*map(wrap, current_capture.get().builder.emit(Cotangents(), *map(lift, outputs)))]


def attached(
    outputs: Sequence[Any], cotangents: Sequence[Any], inputs: Sequence[Any], grads: Sequence[Any]
) -> list[Any]:
    operands = [*map(lift, (*outputs, *inputs, *cotangents, *map(as_numeric, grads)))]
    op = CustomGradient(len(outputs), len(inputs))
    return [*map(wrap, current_capture.get().builder.emit(op, *operands))]
