"""Models that Trivet does not run, and broken folders. Each refusal names its file."""

import os

import numpy as np
import pytest
import tiny_encoders
from folders import assert_refused, read, replace, set_tensors, tensors_of, update

PROMPTS = "config_sentence_transformers.json"
POOLING = "1_Pooling/config.json"
LENGTH = "sentence_bert_config.json"
WEIGHTS = "model.safetensors"
NEEDED = ["config.json", "modules.json", POOLING, "tokenizer.json", WEIGHTS]
FILES = [*NEEDED, LENGTH, PROMPTS, "tokenizer_config.json"]
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"


@pytest.mark.parametrize(
    ("name", "members", "phrase"),
    [
        ("config.json", {"model_type": "distilbert"}, "distilbert"),
        ("config.json", {"hidden_act": "gelu_new"}, "gelu_new"),
        ("config.json", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("config.json", {"is_decoder": True}, "is_decoder"),
        ("config.json", {"is_causal": True}, "is_causal"),
        ("config.json", {"add_cross_attention": True}, "add_cross_attention"),
        ("config.json", {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ("config.json", {"quantization_config": {"bits": 8}}, "quantization_config"),
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ("config.json", {"model_type": "mpnet", "relative_attention_num_buckets": 16}, "buckets"),
        (POOLING, {"pooling_mode": "lasttoken"}, "lasttoken"),
        (POOLING, {"pooling_mode": ["mean", "max"]}, "2 pooling modes"),
        (POOLING, {"pooling_mode": None, "pooling_mode_weightedmean_tokens": True}, "weightedmean"),
        (
            POOLING,
            {"pooling_mode": None, "pooling_mode_cls_token": True, "pooling_mode_max_tokens": True},
            "2 pooling modes",
        ),
        (PROMPTS, {"truncate_dim": 8}, "truncate_dim"),
        (PROMPTS, {"model_type": "SparseEncoder"}, "SparseEncoder"),
        (LENGTH, {"transformer_task": "fill-mask"}, "fill-mask"),
        (LENGTH, {"module_output_name": "scores"}, "scores"),
        (LENGTH, {"modality_config": {"text": {"method": "other"}}}, "modality_config"),
        (LENGTH, {"query_length": 8}, "query_length"),
        (LENGTH, {"tokenizer_args": {"do_lower_case": False}}, "tokenizer_args"),
        ("tokenizer_config.json", {"truncation_side": "left"}, "truncation_side"),
        ("tokenizer_config.json", {"split_special_tokens": True}, "split_special_tokens"),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": "own"}}, "auto_map"),
        ("tokenizer.json", {"model": {"type": "BPE", "vocab": {}, "merges": []}}, "BPE"),
    ],
)
def test_an_unsupported_setting(folder, name, members, phrase):
    update(folder, name, **members)
    assert_refused(folder, "unsupported", name, phrase)


@pytest.mark.parametrize(
    ("name", "members", "phrase"),
    [
        ("config.json", {"model_type": None}, "no model_type"),
        ("config.json", {"hidden_size": "32"}, "hidden_size must be a number"),
        ("config.json", {"hidden_size": 32.5}, "hidden_size must be a whole number"),
        ("config.json", {"num_hidden_layers": -1}, "num_hidden_layers"),
        ("config.json", {"type_vocab_size": 0}, "type_vocab_size"),
        ("config.json", {"model_type": "roberta", "pad_token_id": 31}, "positions start at 32"),
        (POOLING, {"pooling_mode": 1}, "pooling_mode must be a string"),
        (POOLING, {"include_prompt": "no"}, "include_prompt must be true or false"),
        (LENGTH, {"max_seq_length": 0}, "max_seq_length"),
        (PROMPTS, {"prompts": ["query: "]}, "prompts must be an object"),
        (PROMPTS, {"prompts": {"query": 1}}, '"query" must be a string'),
        (PROMPTS, {"default_prompt_name": "lost"}, "lost"),
    ],
)
def test_a_wrong_setting(folder, name, members, phrase):
    update(folder, name, **members)
    assert_refused(folder, "format", name, phrase)


@pytest.mark.parametrize(
    "members",
    [
        {"hidden_size": 4096},
        {"num_hidden_layers": 65},
        {"vocab_size": 10**20},
        {"intermediate_size": 2**32 + 64},
        {"max_position_embeddings": 10_000},
    ],
)
def test_past_a_limit(folder, members):
    update(folder, LENGTH, max_seq_length=None)
    update(folder, "config.json", **members)
    assert_refused(folder, "limit", "config.json")


def test_files_that_disagree(folder):
    update(folder, "config.json", intermediate_size=65)
    assert_refused(folder, "format", WEIGHTS, "intermediate.dense.weight", "64 x 32", "65 x 32")
    update(folder, LENGTH, max_seq_length=2)
    assert_refused(folder, "format", "tokenizer.json", "adds 2 tokens")
    update(folder, "config.json", vocab_size=100)
    assert_refused(folder, "format", "tokenizer.json", "vocab_size of 100")


def test_prompts_that_cannot_be_used(folder):
    update(folder, PROMPTS, prompts={"query": "a " * 30})
    assert_refused(folder, "limit", "", "query prefix leaves no room")
    update(folder, POOLING, include_prompt=False)
    assert_refused(folder, "unsupported", POOLING, "include_prompt")


def test_other_modules(folder):
    transformer, pooling, normalise = read(folder, "modules.json")
    dense = {"path": "2_Dense", "type": "sentence_transformers.models.Dense"}
    for modules, status, phrase in [
        ([transformer, pooling, dense, normalise], "unsupported", "Dense"),
        ([transformer, pooling, normalise, dense], "unsupported", "Dense"),
        ([transformer, normalise, pooling], "unsupported", "Normalize"),
        ([transformer | {"type": "own.Transformer"}, pooling], "unsupported", "own.Transformer"),
        ([transformer], "unsupported", "no Pooling"),
        ([transformer, pooling | {"path": "../other"}], "format", "../other"),
        ([transformer, 3], "format", "module 1"),
        ({}, "format", "array"),
    ]:
        replace(folder, "modules.json", modules)
        assert_refused(folder, status, "modules.json", phrase)


def test_normalising_something_else(folder):
    replace(folder, "2_Normalize/config.json", {"module_input_name": "token_embeddings"})
    assert_refused(folder, "unsupported", "2_Normalize/config.json", "token_embeddings")


def test_a_reranker(folder):
    for name in ("modules.json", POOLING, LENGTH, PROMPTS):
        (folder / name).unlink()
    update(folder, "config.json", architectures=["BertForSequenceClassification"])
    assert_refused(folder, "unsupported", "config.json", "BertForSequenceClassification")


@pytest.mark.parametrize("name", ["pytorch_model.bin", "model.safetensors.index.json"])
def test_weights_in_another_form(folder, name):
    (folder / WEIGHTS).rename(folder / name)
    assert_refused(folder, "unsupported", name, WEIGHTS)


def test_an_adapter(folder):
    replace(folder, "adapter_config.json", {})
    assert_refused(folder, "unsupported", "adapter_config.json")


def test_not_a_folder(folder):
    assert_refused(folder / "absent", "io", "", "No such file")
    assert_refused(folder / WEIGHTS, "argument", "", "is a file")


@pytest.mark.parametrize("name", NEEDED)
def test_a_missing_file(folder, name):
    (folder / name).unlink()
    assert_refused(folder, "io", name, "No such file")


@pytest.mark.parametrize("name", FILES)
def test_a_broken_file(folder, name):
    path = folder / name
    whole = path.read_bytes()
    for content, phrase in [
        (b"", "empty"),
        (whole[:12], ""),
        (whole[:-1], ""),
        (whole + b"more", ""),
        (LFS_POINTER.encode(), "Git LFS"),
        (b"<!doctype html>", "HTML"),
        ("{}".encode("utf-16"), "UTF-16"),
    ]:
        path.write_bytes(content)
        assert_refused(folder, "format", name, phrase)
    path.unlink()
    path.symlink_to("lost")
    assert_refused(folder, "io", name, "symbolic link")
    path.unlink()
    os.mkfifo(path)
    assert_refused(folder, "io", name, "not a regular file")


def test_a_huge_settings_file(folder):
    os.truncate(folder / "config.json", 1 << 30)
    assert_refused(folder, "limit", "config.json")


@pytest.mark.parametrize("model_type", ["bert", "mpnet"])
def test_each_tensor_is_needed_and_checked(tmp_path, model_type):
    folder = tiny_encoders.write(tmp_path, model_type, layers=1, most_tokens=140)
    tensors = tensors_of(folder)
    for name, array in tensors.items():
        set_tensors(folder, {other: tensors[other] for other in tensors if other != name})
        assert_refused(folder, "format", WEIGHTS, f'no tensor "{name}"')
        spoiled = array.copy()
        spoiled.flat[0 if "token_type" in name else -1] = np.nan
        set_tensors(folder, tensors | {name: spoiled})
        assert_refused(folder, "format", WEIGHTS, name, "nan")


@pytest.mark.parametrize(
    ("change", "status", "phrase"),
    [
        (lambda array: array.T, "format", "32 x 64"),
        (lambda array: array[None], "format", "3 dimensions"),
        (lambda array: array.astype(np.int64), "unsupported", "I64"),
        (lambda array: np.full(array.shape, np.inf, np.float16), "format", "inf"),
        (lambda array: np.full(array.shape, 1025.0), "limit", "1025"),
    ],
)
def test_a_wrong_tensor(folder, change, status, phrase):
    name = "encoder.layer.1.intermediate.dense.weight"
    tensors = tensors_of(folder)
    set_tensors(folder, tensors | {name: change(tensors[name])})
    assert_refused(folder, status, WEIGHTS, name, phrase)
