"""How near the workloads come to what the machine can copy and multiply."""

import concurrent.futures
import importlib
import timeit

import numpy as np
from measuring import arrays_in

import dy2st
from dy2st_ops.library.products import Matmul
from dy2st_runtime.interpreter import OBSERVER, Observer
from dy2st_runtime.native.support.threads import thread_count

STREAMING = "fused_layernorm_gelu", "fused_option_greeks", "fused_sigmoid_xent"
MULTIPLYING = "model_bert_encoder", "model_mlp_train_step", "model_temporal_attention"
SCALE = 10  # at which the arrays outgrow the caches


class ProductCounter(Observer):
    operations = 0

    def applied(self, node, operands, results):
        if isinstance(node.op, Matmul):
            self.operations += 2 * results[0].size * operands[0].shape[-1]
        return results


def billions_a_second(amount, function):
    return amount / min(timeit.repeat(function, number=1, repeat=12)) / 1e9


def workload(name):
    program = importlib.import_module(f"workloads.{name}")
    return program.main, program.inputs(np.random.default_rng(0), SCALE)


def copying_rate():
    """Bytes read and written, with a part for each thread."""
    sources, targets = np.ones((2, thread_count(), 2**24))
    with concurrent.futures.ThreadPoolExecutor(thread_count()) as threads:
        return billions_a_second(
            2 * sources.nbytes, lambda: list(threads.map(np.copyto, targets, sources))
        )


def streaming_rate(name):
    """Only the bytes of its arguments and results count."""
    function, arguments = workload(name)
    compiled = dy2st.to_static(function)
    size = sum(array.nbytes for array in arrays_in([arguments, compiled(*arguments)]))
    return billions_a_second(size, lambda: compiled(*arguments))


def multiplying_rate(name):
    """Only the operations of its products count, over all its time."""
    function, arguments = workload(name)
    watching = OBSERVER.set(counter := ProductCounter())
    dy2st.to_static(function, backend="interpreter")(*arguments)
    OBSERVER.reset(watching)
    compiled = dy2st.to_static(function)
    return billions_a_second(counter.operations, lambda: compiled(*arguments))


def main():
    print(f"np.copyto on {thread_count()} threads: {copying_rate():.1f} GB/s")
    for name in STREAMING:
        print(f"{name}: {streaming_rate(name):.1f} GB/s")
    for name in MULTIPLYING:
        print(f"{name}: {multiplying_rate(name):.0f} GFLOP/s")
    square = np.ones((2048, 2048), np.float32)
    rate = billions_a_second(2 * len(square) ** 3, lambda: square @ square)
    print(f"BLAS in float32: {rate:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
