"""A small BERT learns to fill in masked tokens. Forward, backward and Adam run as one graph.

Batch size and length change from step to step, and the step is captured once.
"""

import math

import numpy as np

import dy2st
from dy2st import ops

VOCABULARY, WIDTH, HEADS, LAYERS, LONGEST = 128, 128, 4, 2, 64
PADDING, MASK = 0, 1
LEARNING_RATE, MAX_NORM = 2e-3, 1.0


def initial_parameters(rng):
    def normal(*shape):
        return rng.normal(0, 0.05, shape).astype(np.float32)

    def dense(inputs, outputs):
        return {"w": normal(inputs, outputs), "b": np.zeros(outputs, np.float32)}

    def norm():
        return {"gain": np.ones(WIDTH, np.float32), "bias": np.zeros(WIDTH, np.float32)}

    def layer():
        attention = {name: dense(WIDTH, WIDTH) for name in ("query", "key", "value", "out")}
        feed_forward = {"up": dense(WIDTH, 4 * WIDTH), "down": dense(4 * WIDTH, WIDTH)}
        return {**attention, **feed_forward, "first_norm": norm(), "second_norm": norm()}

    return {
        "words": normal(VOCABULARY, WIDTH),
        "positions": normal(LONGEST, WIDTH),
        "norm": norm(),
        "layers": [layer() for _ in range(LAYERS)],
        "head": dense(WIDTH, VOCABULARY),
    }


def zeros_like(tree):
    if isinstance(tree, dict):
        return {name: zeros_like(value) for name, value in tree.items()}
    return [*map(zeros_like, tree)] if isinstance(tree, list) else np.zeros_like(tree)


def make_batch(rng, size, length):
    """Each sentence repeats one word, so a masked token can be told from the others."""
    is_word = np.arange(length) < rng.integers(length // 2, length + 1, (size, 1))
    labels = rng.integers(2, VOCABULARY, (size, 1)) * is_word
    is_masked = is_word & (rng.random((size, length)) < 0.2)
    is_masked[:, 0] = True
    return np.where(is_masked, MASK, labels), labels


def linear(x, p):
    return x @ p["w"] + p["b"]


def layer_norm(x, p):
    centred = x - x.mean(-1, keepdims=True)
    variance = (centred * centred).mean(-1, keepdims=True)
    return centred / np.sqrt(variance + 1e-5) * p["gain"] + p["bias"]


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def shifted(scores):
    """Softmax does not change under a shift, so the shift needs no gradient."""
    return scores - dy2st.stop_gradient(scores.max(-1, keepdims=True))


def attention(x, p, bias):
    size, length, _ = x.shape
    q, k, v = [
        linear(x, p[name]).reshape(size, length, HEADS, WIDTH // HEADS).transpose(0, 2, 1, 3)
        for name in ("query", "key", "value")
    ]
    weights = np.exp(shifted(q @ k.mT / math.sqrt(WIDTH // HEADS) + bias))
    mixed = weights / weights.sum(-1, keepdims=True) @ v
    return linear(mixed.transpose(0, 2, 1, 3).reshape(size, length, WIDTH), p["out"])


def loss(params, tokens, labels):
    x = layer_norm(params["words"][tokens] + params["positions"][: tokens.shape[1]], params["norm"])
    bias = (tokens == PADDING)[:, None, None, :].astype(x.dtype) * -1e4
    for p in params["layers"]:
        x = layer_norm(x + attention(x, p, bias), p["first_norm"])
        x = layer_norm(x + linear(gelu(linear(x, p["up"])), p["down"]), p["second_norm"])
    logits = shifted(linear(x, params["head"]))
    chosen = np.take_along_axis(logits, labels[..., None], axis=-1)[..., 0]
    counted = (tokens == MASK).astype(x.dtype)
    return ((np.log(np.exp(logits).sum(-1)) - chosen) * counted).sum() / counted.sum()


@dy2st.to_static(full_graph=True)
def train_step(params, m, v, step, tokens, labels):
    value, grads = dy2st.value_and_grad(loss)(params, tokens, labels)
    grads, _ = ops.clip_by_global_norm(grads, MAX_NORM)
    ops.apply_adam(params, m, v, LEARNING_RATE, grads, step)
    return value


def main(steps=150):
    rng = np.random.default_rng(0)
    params = initial_parameters(rng)
    m, v = zeros_like(params), zeros_like(params)
    for step in range(1, steps + 1):
        batch = make_batch(rng, size=int(rng.integers(16, 33)), length=int(rng.integers(8, 25)))
        value = train_step(params, m, v, step, *batch)
        if step == 1 or step % 25 == 0:
            print(f"step {step:3}  batch {batch[0].shape}  loss {value:.3f}")
    print(f"captures: {train_step.stats.captures}")


if __name__ == "__main__":
    main()
