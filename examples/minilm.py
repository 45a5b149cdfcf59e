"""Sentence embeddings from the pretrained all-MiniLM-L6-v2: a BERT encoder in plain NumPy.

    pip install ".[minilm]"
    python examples/minilm.py "A man plays the guitar." "Someone makes music." "It is raining."
    python examples/minilm.py --speed

The one decorator on `embed` compiles the whole model, once, for every batch size and length.
"""

import argparse
import json
import math
import timeit
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Padding, Tokenizer, Truncation

import dy2st

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
MOST_TOKENS = 256
SENTENCES = [
    "A man is playing the guitar on stage.",
    "Someone performs music for an audience.",
    "The compiler fuses loops over arrays.",
]


def erf(x):
    """Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7. NumPy has no erf."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = 0.0
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + coefficient) * t
    return np.sign(x) * (1 - series * np.exp(-x * x))


def gelu(x):
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def linear(x, weight, bias):
    return x @ weight + bias


def layer_norm(x, weight, bias):
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    return centred / np.sqrt(variance + 1e-12) * weight + bias


def attend(x, layer, padding, heads):
    batch, length, width = x.shape
    query, key, value = [
        linear(x, *layer[name]).reshape(batch, length, heads, width // heads).transpose(0, 2, 1, 3)
        for name in ("query", "key", "value")
    ]
    scores = query @ key.transpose(0, 1, 3, 2) / math.sqrt(width // heads) + padding
    mixed = (softmax(scores) @ value).transpose(0, 2, 1, 3).reshape(batch, length, width)
    return linear(mixed, *layer["mix"])


def encode(model, tokens, mask):
    """A vector for each token. `mask` is 1 at a token and 0 at padding."""
    x = model["words"][tokens] + model["segments"][0] + model["positions"][: tokens.shape[1]]
    x = layer_norm(x, *model["norm"])
    padding = (1 - mask[:, None, None, :]).astype(x.dtype) * -1e9
    for layer in model["layers"]:
        x = layer_norm(x + attend(x, layer, padding, model["heads"]), *layer["mix_norm"])
        hidden = gelu(linear(x, *layer["up"]))
        x = layer_norm(x + linear(hidden, *layer["down"]), *layer["down_norm"])
    return x


@dy2st.to_static
def embed(model, tokens, mask):
    """A unit vector for each sentence: the mean of its tokens' vectors."""
    vectors = encode(model, tokens, mask)
    weights = mask[:, :, None].astype(vectors.dtype)
    mean = (vectors * weights).sum(axis=1) / weights.sum(axis=1)
    return mean / np.sqrt((mean * mean).sum(axis=1, keepdims=True))


def find_model(name):
    """A folder with the model's files, which `name` is, or names on Hugging Face."""
    return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES))


def load_model(folder):
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    tensors = load_file(folder / "model.safetensors")

    def pair(name):
        return np.ascontiguousarray(tensors[f"{name}.weight"].T), tensors[f"{name}.bias"]

    parts = {
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "mix": "attention.output.dense",
        "mix_norm": "attention.output.LayerNorm",
        "up": "intermediate.dense",
        "down": "output.dense",
        "down_norm": "output.LayerNorm",
    }
    return {
        "heads": config["num_attention_heads"],
        "words": tensors["embeddings.word_embeddings.weight"],
        "segments": tensors["embeddings.token_type_embeddings.weight"],
        "positions": tensors["embeddings.position_embeddings.weight"],
        "norm": pair("embeddings.LayerNorm"),
        "layers": [
            {part: pair(f"encoder.layer.{number}.{name}") for part, name in parts.items()}
            for number in range(config["num_hidden_layers"])
        ],
    }


def tokenize(folder, sentences):
    """Token numbers and a mask, padded to the longest sentence."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    limit = Truncation(max_length=MOST_TOKENS)
    encoded = tokenizer.encode_batch(sentences, padding=Padding(), truncation=limit)
    tokens = np.array([sentence.ids for sentence in encoded], np.int64)
    return tokens, np.array([sentence.attention_mask for sentence in encoded], np.int64)


def print_speed(model, sentences=8, length=64):
    tokens = np.random.default_rng(0).integers(len(model["words"]), size=(sentences, length))
    mask = np.ones_like(tokens)

    def seconds(function, repeat):
        return min(timeit.repeat(lambda: function(model, tokens, mask), number=1, repeat=repeat))

    first, compiled, eager = seconds(embed, 1), seconds(embed, 15), seconds(embed.__wrapped__, 15)
    print(f"{sentences} sentences of {length} tokens, the best of 15 calls")
    print(f"NumPy {1e3 * eager:7.1f} ms")
    print(f"dy2st {1e3 * compiled:7.1f} ms, {eager / compiled:.2f}x (first call: {first:.1f} s)")


def main():
    parser = argparse.ArgumentParser(description="Print how alike sentences are to the first.")
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--speed", action="store_true", help="time it against plain NumPy")
    arguments = parser.parse_args()
    try:
        folder = find_model(arguments.model)
        model = load_model(folder)
    except (OSError, ValueError) as error:
        parser.exit(2, f"cannot load the model {arguments.model}: {error}\n")
    if arguments.speed:
        print_speed(model)
        return
    vectors = embed(model, *tokenize(folder, arguments.sentences))
    for sentence, similarity in zip(arguments.sentences, vectors @ vectors[0], strict=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
