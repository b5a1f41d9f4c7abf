"""Tiny sentence encoders with random weights, for pytest. It needs only NumPy.

    folder = tiny_encoders.write(tmp_path / "model", seed=1)

The vocabulary has printable ASCII and WORDS, and neither Thai nor emoji.
"""

import json
import math
from pathlib import Path

import numpy as np

WORDS = """account agent and billing book cancel card charged code email error flight for hello
help hotel how is login me money my order password passage payment query refund reset search text
the to twice want was weather what with world you""".split()  # noqa: SIM905
CHARACTERS = [chr(code) for code in range(ord("!"), ord("~") + 1)]
BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
OTHER_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
DTYPES = {"float32": "F32", "float16": "F16", "float64": "F64", "int64": "I64", "uint16": "BF16"}


def attention_names(model_type):
    """Those of a layer's query, key, value, merge and first normalisation."""
    if model_type == "mpnet":
        return [*(f"attention.attn.{part}" for part in "qkvo"), "attention.LayerNorm"]
    projections = [f"attention.self.{part}" for part in ("query", "key", "value")]
    return [*projections, "attention.output.dense", "attention.output.LayerNorm"]


def random_tensors(config, seed):
    random = np.random.default_rng(seed)
    width, inner = config["hidden_size"], config["intermediate_size"]
    tensors = {}

    def add(name, shape, reach, centre=0):
        tensors[name] = (centre + random.uniform(-reach, reach, shape)).astype(np.float32)

    def add_pair(name, outputs, inputs=None):
        if inputs:
            add(f"{name}.weight", (outputs, inputs), math.sqrt(3 / inputs))
        else:
            add(f"{name}.weight", outputs, 0.25, centre=1)
        add(f"{name}.bias", outputs, 0.125)

    # Words outweigh positions, so that texts with words in common are near each other.
    add("embeddings.word_embeddings.weight", (config["vocab_size"], width), 1)
    add("embeddings.position_embeddings.weight", (config["max_position_embeddings"], width), 0.25)
    if config["model_type"] == "mpnet":
        add("encoder.relative_attention_bias.weight", (32, config["num_attention_heads"]), 2)
    else:
        add("embeddings.token_type_embeddings.weight", (2, width), 0.125)
    add_pair("embeddings.LayerNorm", width)
    *dense, norm = attention_names(config["model_type"])
    for layer in range(config["num_hidden_layers"]):
        for name in dense:
            add_pair(f"encoder.layer.{layer}.{name}", width, width)
        add_pair(f"encoder.layer.{layer}.{norm}", width)
        add_pair(f"encoder.layer.{layer}.intermediate.dense", inner, width)
        add_pair(f"encoder.layer.{layer}.output.dense", width, inner)
        add_pair(f"encoder.layer.{layer}.output.LayerNorm", width)
    return tensors


def save_tensors(path, tensors):
    """Writes safetensors. An array of uint16 holds the bits of bfloat16."""
    header, offset = {}, 0
    for name, array in tensors.items():
        ends = [offset, offset := offset + array.nbytes]
        header[name] = {
            "dtype": DTYPES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": ends,
        }
    text = json.dumps(header).encode()
    data = b"".join(array.tobytes() for array in tensors.values())
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def tokeniser(specials, unigram):
    first, last, unknown = (2, 3, 1) if specials == BERT_SPECIALS else (0, 2, 3)
    start, later = ("\u2581", "") if unigram else ("", "##")
    pieces = [start + each for each in CHARACTERS] + [later + each for each in CHARACTERS]
    pieces = specials + pieces + [start + word for word in WORDS]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    common = {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": piece, "special": True, **flags}
            for number, piece in enumerate(specials)
        ],
        "post_processor": {
            "type": "BertProcessing",
            "cls": [specials[first], first],
            "sep": [specials[last], last],
        },
    }
    if unigram:
        spaces = {"type": "Metaspace", "replacement": start, "add_prefix_space": True}
        scored = [[piece, 0.0 if piece in specials else -5.0] for piece in pieces]
        return common | {
            "normalizer": None,
            "pre_tokenizer": {
                "type": "Sequence",
                "pretokenizers": [{"type": "WhitespaceSplit"}, spaces],
            },
            "model": {"type": "Unigram", "unk_id": unknown, "vocab": scored},
        }
    return common | {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": specials[unknown],
            "continuing_subword_prefix": later,
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(pieces)},
        },
    }


def write(
    folder,
    model_type="bert",
    *,
    unigram=False,
    layers=2,
    width=32,
    heads=2,
    inner_width=64,
    most_tokens=32,
    pooling="mean",
    normalises=True,
    prompts=None,
    seed=0,
):
    """Writes a sentence-transformers folder, and returns its path."""
    is_bert = model_type == "bert"
    config = {
        "model_type": model_type,
        "vocab_size": len(BERT_SPECIALS) + 2 * len(CHARACTERS) + len(WORDS),
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "intermediate_size": inner_width,
        "max_position_embeddings": most_tokens + (0 if is_bert else 2),
        "layer_norm_eps": 1e-12 if is_bert else 1e-5,
    }
    modules = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]
    files = {
        "config.json": config,
        "modules.json": [
            {"name": name, "path": path, "type": f"sentence_transformers.models.{name}"}
            for path, name in modules[: 3 if normalises else 2]
        ],
        "1_Pooling/config.json": {"embedding_dimension": width, "pooling_mode": pooling},
        "sentence_bert_config.json": {"max_seq_length": most_tokens},
        "config_sentence_transformers.json": {"prompts": prompts or {}},
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "pad_token": "[PAD]" if is_bert else "<pad>",
        },
        "tokenizer.json": tokeniser(BERT_SPECIALS if is_bert else OTHER_SPECIALS, unigram),
    }
    folder = Path(folder)
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    save_tensors(folder / "model.safetensors", random_tensors(config, seed))
    return folder
