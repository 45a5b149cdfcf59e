"""What gradients cost: python benchmarks/gradients.py [workloads] [bert] [scaling] [-k NAME]

`bert` needs PyTorch and JAX. Each part checks its answers before it reports a time.
"""

import argparse
import copy
import inspect
import math
import runpy
import statistics
import time
import types
from pathlib import Path

import numpy as np

import dy2st
from dy2st import ops
from dy2st.autodiff.inlined.transforms import is_float
from dy2st.autodiff.trees import leaves_of, with_leaves

ROOT = Path(__file__).parents[1]


def best_seconds(function, make_arguments, budget=0.5):
    function(*make_arguments())
    times, deadline = [], time.perf_counter() + budget
    while len(times) < 5 or time.perf_counter() < deadline:
        arguments = make_arguments()
        started = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - started)
    return min(times)


def total(result):
    """The sum of every float in a result."""
    if isinstance(result, (tuple, list)):
        return sum([total(item) for item in tuple(result)])
    return np.sum(result, dtype=np.float64) if is_float(result) else 0


def slope_error(main, arguments, argnums, gradients):
    """Against central differences in float64, along one random direction."""
    rng = np.random.default_rng(1)
    primals = tuple(arguments[position] for position in argnums)
    leaves = [np.float64(leaf) for leaf in leaves_of(primals)]
    directions = [leaf * rng.normal(size=leaf.shape) for leaf in leaves]

    def at(step):
        moved = tuple(x + step * d for x, d in zip(leaves, directions, strict=True))
        changed = dict(zip(argnums, with_leaves(primals, moved), strict=True))
        return total(main(*(changed.get(i, x) for i, x in enumerate(copy.deepcopy(arguments)))))

    terms = [np.sum(g * d) for g, d in zip(leaves_of(gradients), directions, strict=True)]
    slopes = ((at(step) - at(-step)) / (2 * step) for step in (1e-6, 1e-8))
    return min(abs(slope - sum(terms)) for slope in slopes) / max(sum(map(abs, terms)), 1e-3)


def workload_ratio(path):
    """None for a workload in which no float result depends on a float argument."""
    namespace = runpy.run_path(str(path))
    main = namespace["main"]
    bound = inspect.signature(main).bind(*namespace["inputs"](np.random.default_rng(0), 1))
    bound.apply_defaults()
    arguments = bound.args

    def fresh():
        return copy.deepcopy(arguments)

    argnums = tuple(i for i, x in enumerate(arguments) if all(map(is_float, leaves_of(x))))
    if not argnums or not is_float(total(main(*fresh()))):
        return None
    plain = dy2st.to_static(main, full_graph=True)
    both = dy2st.value_and_grad(lambda *args: total(main(*args)), argnums)
    both = dy2st.to_static(both, full_graph=True)
    error = slope_error(main, arguments, argnums, both(*fresh())[1])
    alone, together = best_seconds(plain, fresh), best_seconds(both, fresh)
    verdict = "" if error < 1e-3 else "  DISAGREES"
    times = f"{alone * 1e3:9.3f} {together * 1e3:9.3f} {together / alone:6.1f}x"
    print(f"{path.stem:28} {times} {error:8.0e}{verdict}", flush=True)
    return together / alone


def workloads(options):
    print(f"{'workload':28} {'plain ms':>9} {'grad ms':>9} {'ratio':>7} {'error':>8}")
    paths = sorted((ROOT / "benchmarks" / "workloads").glob("*.py"))
    paths = [path for path in paths if options.k in path.stem]
    ratios = [ratio for ratio in map(workload_ratio, paths) if ratio]
    print(f"geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}x")


def dy2st_trainer(bert, params):
    m, v = bert.zeros_like(params), bert.zeros_like(params)
    return lambda step, tokens, labels: float(bert.train_step(params, m, v, step, tokens, labels))


def torch_trainer(bert, params):
    import torch
    from torch.nn import functional

    leaves = tuple(torch.tensor(leaf, requires_grad=True) for leaf in leaves_of(params))
    params = with_leaves(params, leaves)
    optimiser = torch.optim.Adam(leaves, bert.LEARNING_RATE, fused=True)

    def linear(x, p):
        return functional.linear(x, p["w"].T, p["b"])

    def norm(x, p):
        return functional.layer_norm(x, (bert.WIDTH,), p["gain"], p["bias"])

    def loss(tokens, labels):
        words = functional.embedding(tokens, params["words"])
        x = norm(words + params["positions"][: tokens.shape[1]], params["norm"])
        bias = (tokens == bert.PADDING)[:, None, None, :] * -1e4
        for p in params["layers"]:
            projected = (linear(x, p[name]) for name in ("query", "key", "value"))
            q, k, v = (y.unflatten(-1, (bert.HEADS, -1)).transpose(1, 2) for y in projected)
            mixed = functional.scaled_dot_product_attention(q, k, v, bias)
            x = norm(x + linear(mixed.transpose(1, 2).flatten(2), p["out"]), p["first_norm"])
            hidden = functional.gelu(linear(x, p["up"]), approximate="tanh")
            x = norm(x + linear(hidden, p["down"]), p["second_norm"])
        wanted = labels.masked_fill(tokens != bert.MASK, -100)
        return functional.cross_entropy(linear(x, params["head"]).flatten(0, 1), wanted.flatten())

    def train(step, tokens, labels):
        optimiser.zero_grad()
        value = loss(torch.from_numpy(tokens), torch.from_numpy(labels))
        value.backward()
        torch.nn.utils.clip_grad_norm_(leaves, bert.MAX_NORM)
        optimiser.step()
        return value.item()

    return train


def jax_trainer(bert, params):
    """The example's own model, with `jax.numpy` in NumPy's place."""
    import jax
    import jax.numpy as jnp

    loss = runpy.run_path(str(ROOT / "examples" / "train_bert.py"))["loss"]
    loss.__globals__.update(np=jnp, dy2st=jax.lax)

    def update(state, step, tokens, labels):
        params, m, v = state
        value, grads = jax.value_and_grad(loss)(params, tokens, labels)
        length = jnp.sqrt(sum(jnp.sum(g * g) for g in jax.tree.leaves(grads)))
        grads = jax.tree.map(lambda g: g / jnp.maximum(length / bert.MAX_NORM, 1), grads)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)
        rate, unbias = bert.LEARNING_RATE / (1 - 0.9**step), 1 / jnp.sqrt(1 - 0.999**step)

        def moved(p, m, v):
            return p - rate * m / (jnp.sqrt(v) * unbias + 1e-8)

        return (jax.tree.map(moved, params, m, v), m, v), value

    compiled = jax.jit(update, donate_argnums=0)
    state = jax.tree.map(jnp.array, (params, bert.zeros_like(params), bert.zeros_like(params)))

    def train(step, tokens, labels):
        nonlocal state
        state, value = jax.block_until_ready(compiled(state, step, tokens, labels))
        return float(value)

    return train


def bert(options):
    model = types.SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "train_bert.py")))
    rng = np.random.default_rng(0)
    params = model.initial_parameters(rng)
    batches = [model.make_batch(rng, 6 + i % 4 * 2, 28 + 4 * i) for i in range(10)]
    trainers = {"torch": torch_trainer, "dy2st": dy2st_trainer, "jax.jit": jax_trainer}
    reference = None
    for name, make in trainers.items():
        train = make(model, copy.deepcopy(params))

        def epoch(train=train):
            return [train(step, *batch) for step, batch in enumerate(batches, start=1)]

        started = time.perf_counter()
        losses = np.array(epoch())
        first = time.perf_counter() - started
        reference = losses if reference is None else reference
        step = best_seconds(epoch, tuple, budget=3) / len(batches)
        apart = np.abs(losses - reference).max()
        print(
            f"{name:8} step {step * 1e3:6.2f} ms, first ten {first:5.1f} s, off torch {apart:.0e}"
        )
    print(f"dy2st captures: {model.train_step.stats.captures}")


def recurrence(x, rate):
    y = np.zeros(len(x))
    for i in range(1, len(x)):
        y[i] = math.tanh(rate * y[i - 1] + x[i])
    return y.sum()


@dy2st.to_static(full_graph=True)
def lazy_step(table, m, v, ids):
    gradient = dy2st.grad(lambda t: np.sum(ops.embedding(ids, t, sparse=True) ** 2))(table)
    ops.apply_adam(table, m, v, 1e-3, gradient, 1, lazy_mode=True)


def scaling(options):
    rng, gradient = np.random.default_rng(0), dy2st.grad(recurrence, (0, 1))
    for size in (10**4, 10**5, 10**6):
        x = rng.normal(size=size)
        seconds = best_seconds(gradient, lambda x=x: (x, 0.9))
        print(f"recurrence of {size:>9,} steps: {seconds / size * 1e9:6.1f} ns a step")
    for height in (10**3, 10**6):
        arguments = (
            *(np.ones((height, 32), np.float32) for _ in range(3)),
            rng.integers(height, size=512),
        )
        seconds = best_seconds(lazy_step, lambda given=arguments: given)
        print(f"lazy Adam on 512 of {height:>9,} rows: {seconds * 1e6:6.0f} us")


if __name__ == "__main__":
    parts = {"workloads": workloads, "bert": bert, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("-k", default="", help="only the workloads with this in their name")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts or parts:
        parts[part](options)
