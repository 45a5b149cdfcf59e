"""The real model. These tests skip without the `minilm` extra, or where it cannot be downloaded."""

import functools
import math
import runpy
import types
from pathlib import Path

import numpy as np
import pytest

import dy2st

hub = pytest.importorskip("huggingface_hub")
pytest.importorskip("safetensors")
pytest.importorskip("tokenizers", "1.0")

minilm = types.SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples/minilm.py"))
eager = minilm.embed.__wrapped__

BATCHES = [
    minilm.SENTENCES,
    ["Hello"],
    ["", "Ein Satz mit Umlauten: über Äpfel.", "word " * 40, "Two", "Three of them", "?"],
]


def downloaded(fetch, *arguments):
    try:
        return fetch(*arguments)
    except OSError as error:
        pytest.skip(f"the model is not available: {error}")


@pytest.fixture(scope="module")
def folder():
    return downloaded(minilm.find_model, minilm.MODEL)


@pytest.fixture(scope="module")
def model(folder):
    return minilm.load_model(folder)


@pytest.fixture(scope="module")
def embed():
    return dy2st.to_static(eager, full_graph=True)


def test_one_graph_gives_numpys_embeddings_for_every_batch_and_length(folder, model, embed):
    for sentences in BATCHES:
        inputs = minilm.tokenize(folder, sentences)
        expected = eager(model, *inputs)
        np.testing.assert_allclose(embed(model, *inputs), expected, 0, 1e-4, strict=True)

    assert (embed.stats.captures, embed.stats.graph_breaks, embed.stats.eager_calls) == (1, 0, 0)


def test_it_agrees_with_the_published_onnx_model(folder, model, embed):
    onnxruntime = pytest.importorskip("onnxruntime")
    file = downloaded(hub.hf_hub_download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    for sentences in BATCHES:
        tokens, mask = minilm.tokenize(folder, sentences)
        feed = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
        [vectors] = session.run(["last_hidden_state"], feed)
        sums = np.einsum("stw,st->sw", vectors, mask)
        expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        np.testing.assert_allclose(embed(model, tokens, mask), expected, 0, 1e-4)


def test_a_folder_serves_in_place_of_a_name(folder):
    assert minilm.find_model(str(folder)) == folder


def test_its_erf_is_as_accurate_as_it_says():
    x = np.linspace(-6, 6, 2001)
    np.testing.assert_allclose(minilm.erf(x), [math.erf(value) for value in x], 0, 1.5e-7)


def test_it_saves_and_exports_with_its_weights(folder, model, tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    from dy2st.export.onnx.running import OnnxFunction

    bound = functools.partial(eager, model)
    spec = [dy2st.InputSpec(["batch", "length"], "int64")] * 2
    dy2st.save(bound, tmp_path / "minilm.dy2st", spec)
    dy2st.export_onnx(bound, tmp_path / "minilm.onnx", spec)
    onnx.checker.check_model(tmp_path / "minilm.onnx", full_check=True)
    loaded = dy2st.load(tmp_path / "minilm.dy2st", backend="interpreter")
    for exported in (loaded, OnnxFunction(tmp_path / "minilm.onnx")):
        for sentences in BATCHES[:2]:
            inputs = minilm.tokenize(folder, sentences)
            np.testing.assert_allclose(exported(*inputs), bound(*inputs), 0, 1e-4, strict=True)
