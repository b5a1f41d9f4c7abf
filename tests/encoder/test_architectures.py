"""Each architecture against its definition, restated in float64."""

import math

import numpy as np
import pytest
import tiny_encoders
from folders import encode, read, tensors_of, update

BOUNDS = {"int16": 1e-6, "int8": 3e-3}  # on 1 - cosine
TEXTS = ["hello", "I was charged twice for my flight!", "a <pad> b <pad><pad> [PAD] c", "xyz " * 99]


def mpnet_buckets(count):
    """[query][key]. The nudge keeps a distance of 16, 32 or 64 from rounding down."""
    distance = np.subtract.outer(np.arange(count), np.arange(count))
    size = np.abs(distance)
    far = 8 + np.floor(np.log(np.maximum(size, 8) / 8) / np.log(128 / 8) * 8 + 1e-9).astype(int)
    return np.where(size < 8, size, np.minimum(far, 15)) + 16 * (distance < 0)


def token_vectors(folder, ids):
    config = read(folder, "config.json")
    tensors = {name: array.astype(float) for name, array in tensors_of(folder).items()}
    kind, heads = config["model_type"], config["num_attention_heads"]

    def dense(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + config["layer_norm_eps"])
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    ids = np.array(ids)
    padding = 1 if kind == "mpnet" else config.get("pad_token_id", 1)
    counted = ids != padding
    positions = np.arange(len(ids)) if kind == "bert" else counted.cumsum() * counted + padding
    x = tensors["embeddings.word_embeddings.weight"][ids]
    x += tensors["embeddings.position_embeddings.weight"][positions]
    bias = 0
    if kind == "mpnet":
        bias = tensors["encoder.relative_attention_bias.weight"].T[:, mpnet_buckets(len(ids))]
    else:
        x += tensors["embeddings.token_type_embeddings.weight"][0]
    x = norm("embeddings.LayerNorm", x)
    for layer in range(config["num_hidden_layers"]):
        at = f"encoder.layer.{layer}."
        *projections, merge, attended = (at + name for name in tiny_encoders.attention_names(kind))
        query, key, value = (
            dense(name, x).reshape(len(ids), heads, -1).swapaxes(0, 1) for name in projections
        )
        weights = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(key.shape[2]) + bias)
        mixed = (weights / weights.sum(2, keepdims=True) @ value).swapaxes(0, 1)
        x = norm(attended, x + dense(merge, mixed.reshape(x.shape)))
        inner = dense(at + "intermediate.dense", x)
        inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(at + "output.LayerNorm", x + dense(at + "output.dense", inner))
    return x


def assert_agrees(folder, precision="int16", pooling="mean", normalises=True):
    answers = encode(folder, TEXTS, precision=precision)
    assert [answer["verdict"] for answer in answers] == ["whole"] * 3 + ["cut"]
    for answer in answers:
        tokens = token_vectors(folder, answer["ids"])
        true = {"mean": tokens.mean(0), "cls": tokens[0], "max": tokens.max(0)}[pooling]
        length, true_length = np.linalg.norm(answer["vector"]), np.linalg.norm(true)
        assert 1 - true @ answer["vector"] / length / true_length <= BOUNDS[precision]
        assert length == pytest.approx(1 if normalises else true_length, rel=1e-3)


@pytest.mark.parametrize("precision", BOUNDS)
@pytest.mark.parametrize(
    ("model_type", "unigram"),
    [("bert", False), ("bert", True), ("roberta", False), ("xlm-roberta", True), ("mpnet", False)],
)
def test_architecture(tmp_path, model_type, unigram, precision):
    sizes = {"width": 48, "heads": 3, "inner_width": 136, "most_tokens": 140}
    assert_agrees(tiny_encoders.write(tmp_path, model_type, unigram=unigram, **sizes), precision)


@pytest.mark.parametrize("normalises", [False, True])
@pytest.mark.parametrize("pooling", ["mean", "cls", "max"])
def test_pooling(tmp_path, pooling, normalises):
    settings = {"pooling": pooling, "normalises": normalises}
    assert_agrees(tiny_encoders.write(tmp_path, **settings), **settings)


@pytest.mark.parametrize("model_type", ["bert", "roberta", "mpnet"])
def test_another_padding_id_and_epsilon(tmp_path, model_type):
    folder = tiny_encoders.write(tmp_path, model_type, most_tokens=40)
    update(folder, "config.json", pad_token_id=4, layer_norm_eps=0.25)
    assert_agrees(folder)
