import runpy
import types
from pathlib import Path

import numpy as np
import pytest

import dy2st


def example(name):
    return types.SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / name))


def test_the_diffusivity_is_recovered():
    assert example("fit_diffusivity.py").main(0.7) == pytest.approx(0.7, abs=0.01)


def test_bert_trains_from_one_capture_to_the_losses_of_pytorch():
    """PyTorch 2.13 gave these losses for the model in `benchmarks/gradients.py`."""
    bert, rng = example("train_bert.py"), np.random.default_rng(0)
    step = dy2st.to_static(bert.train_step, full_graph=True, backend="interpreter")
    params = bert.initial_parameters(rng)
    m, v = bert.zeros_like(params), bert.zeros_like(params)
    batches = [bert.make_batch(rng, 1 + i % 4, 4 + i) for i in range(10)]
    losses = [step(params, m, v, number, *batch) for number, batch in enumerate(batches, start=1)]
    torch = [
        5.55363,
        5.54724,
        4.66409,
        5.29311,
        5.01499,
        5.57775,
        5.02341,
        6.14963,
        6.13879,
        5.5755,
    ]
    np.testing.assert_allclose(losses, torch, atol=1e-4, rtol=0)
    assert step.stats.captures == 1
