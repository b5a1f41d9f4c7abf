"""The forms in which a model's files say what it is."""

import shutil

import numpy as np
import pytest
import tiny_encoders
from folders import ROLES, TEXT, answer, read, replace, set_tensors, tensors_of, update

PROMPTS = "config_sentence_transformers.json"
POOLING = "1_Pooling/config.json"
LENGTH = "sentence_bert_config.json"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_a_float_type_gives_what_its_values_give(tmp_path, dtype):
    folder = tiny_encoders.write(tmp_path, "mpnet", width=96)
    stored, plain = {}, {}
    for name, array in tensors_of(folder).items():
        if dtype == "bfloat16":
            stored[name] = (array.view(np.uint32) >> 16).astype(np.uint16)
            plain[name] = (stored[name].astype(np.uint32) << 16).view(np.float32)
        else:
            stored[name] = array.astype(dtype)
            plain[name] = stored[name].astype(np.float32)
    set_tensors(folder, plain)
    expected = answer(folder)
    set_tensors(folder, stored)
    assert answer(folder) == expected


@pytest.mark.parametrize(
    ("model_type", "prefix"), [("bert", "bert."), ("xlm-roberta", "roberta."), ("mpnet", "mpnet.")]
)
def test_a_checkpoint_with_a_head_and_old_names(tmp_path, model_type, prefix):
    folder = tiny_encoders.write(tmp_path, model_type)
    expected = answer(folder)
    tensors = {
        prefix + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array
        for name, array in tensors_of(folder).items()
    }
    unused = {"cls.bias": np.full(3, np.nan), "embeddings.position_ids": np.arange(9)[None]}
    set_tensors(folder, unused | tensors)
    assert answer(folder) == expected


def test_links_as_in_the_hubs_cache(folder, tmp_path):
    expected = answer(folder)
    for number, path in enumerate([path for path in folder.rglob("*") if path.is_file()]):
        path.symlink_to(path.rename(tmp_path / f"blob{number}"))
    assert answer(f"{folder}/") == expected


def test_files_saved_on_windows(folder):
    expected = answer(folder)
    for path in folder.rglob("*.json"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    assert answer(folder) == expected


def test_the_network_in_a_folder_of_its_own(folder):
    expected = answer(folder)
    (folder / "0_Transformer").mkdir()
    for path in [*folder.glob("tokenizer*"), folder / "config.json", folder / "model.safetensors"]:
        shutil.move(path, folder / "0_Transformer")
    first, *others = read(folder, "modules.json")
    replace(folder, "modules.json", [first | {"path": "0_Transformer"}, *others])
    assert answer(folder) == expected


def test_as_sentence_transformers_6_saves_it(folder):
    update(folder, LENGTH, max_seq_length=20)
    expected = answer(folder)
    types = [
        "base.modules.transformer.Transformer",
        "sentence_transformer.modules.pooling.Pooling",
        "base.modules.normalize.Normalize",
    ]
    modules = zip(read(folder, "modules.json"), types, strict=True)
    replace(
        folder,
        "modules.json",
        [module | {"type": f"sentence_transformers.{name}"} for module, name in modules],
    )
    text = {"method": "forward", "method_output_name": "last_hidden_state"}
    transformer = {"transformer_task": "feature-extraction", "modality_config": {"text": text}}
    replace(folder, LENGTH, transformer | {"module_output_name": "token_embeddings"})
    names = dict.fromkeys(["module_input_name", "module_output_name"], "sentence_embedding")
    replace(folder, "2_Normalize/config.json", names)
    update(folder, "tokenizer_config.json", model_max_length=20)
    update(folder, PROMPTS, model_type="SentenceTransformer", default_prompt_name=None)
    assert answer(folder) == expected


def test_a_bare_folder_means_the_mean_at_its_own_length(tmp_path):
    folder = tiny_encoders.write(tmp_path, normalises=False)
    expected = answer(folder)
    for name in ("modules.json", POOLING, LENGTH, PROMPTS, "tokenizer_config.json"):
        (folder / name).unlink()
    update(folder, "config.json", architectures=["BertForMaskedLM"])
    assert answer(folder) == expected


@pytest.mark.parametrize(
    ("pooling", "spelling"),
    [
        ("cls", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}),
        ("max", {"pooling_mode_max_tokens": True}),
        ("mean", {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}),
        ("mean", {"include_prompt": False}),
        ("cls", {"pooling_mode": ["cls"]}),
        ("max", {"pooling_mode": "max", "pooling_mode_mean_tokens": True}),
    ],
)
def test_spellings_of_the_pooling(tmp_path, pooling, spelling):
    folder = tiny_encoders.write(tmp_path, pooling=pooling)
    expected = answer(folder)
    replace(folder, POOLING, spelling)
    assert answer(folder) == expected


@pytest.mark.parametrize(
    ("model_type", "stated", "tokenisers", "length"),
    [
        ("bert", 10, 20, 10),
        ("bert", 20, 10, 20),
        ("bert", None, 12, 12),
        ("bert", None, 10**30, 32),
        ("bert", 500, None, 32),
        ("roberta", None, 34, 32),
    ],
)
def test_the_length(tmp_path, model_type, stated, tokenisers, length):
    folder = tiny_encoders.write(tmp_path, model_type)
    update(folder, LENGTH, max_seq_length=stated)
    update(folder, "tokenizer_config.json", model_max_length=tokenisers)
    update(folder, "tokenizer.json", truncation={"max_length": 5, "direction": "Right"})
    fits, over = (answer(folder, "a " * words) for words in (length - 2, length - 1))
    assert (fits["verdict"], over["verdict"]) == ("whole", "cut")
    assert len(fits["ids"]) == fits["most_tokens"] == length
    assert over["vector"] == fits["vector"]


def test_the_length_under_its_older_name(folder):
    (folder / LENGTH).unlink()
    replace(folder, "sentence_roberta_config.json", {"max_seq_length": 9})
    assert answer(folder)["most_tokens"] == 9


@pytest.mark.parametrize(
    ("prompts", "default", "prefixes"),
    [
        ({"query": "q: ", "document": "d: ", "passage": "p: "}, None, ["", "q: ", "d: "]),
        ({"query": None, "document": "", "passage": "p: ", "corpus": "c"}, None, ["", "", "p: "]),
        ({"corpus": "c: ", "other": "o: "}, "other", ["o: ", "", "c: "]),
        ({}, "query", ["", "", ""]),
    ],
)
def test_prompts(folder, prompts, default, prefixes):
    expected = [answer(folder, prefix + TEXT)["vector"] for prefix in prefixes]
    update(folder, PROMPTS, prompts=prompts, default_prompt_name=default)
    assert [answer(folder, role=role)["vector"] for role in ROLES] == expected


def test_do_lower_case(tmp_path):
    folder = tiny_encoders.write(tmp_path, unigram=True)
    lower = answer(folder, "hello")["ids"]
    assert answer(folder, "HELLO")["ids"] != lower
    update(folder, LENGTH, do_lower_case=True)
    assert answer(folder, "HELLO")["ids"] == lower


@pytest.mark.parametrize(
    ("setting", "text", "same"),
    [
        ("do_lower_case", "HELLO", "hello"),
        ("strip_accents", "h\u00e9llo", "hello"),
        ("tokenize_chinese_chars", "a\u4e2d", "a \u4e2d"),
    ],
)
def test_berts_tokeniser_class_overrides_the_normaliser(folder, setting, text, same):
    usual = answer(folder, same)["ids"]
    update(folder, "tokenizer_config.json", **{setting: False})
    assert answer(folder, text)["ids"] == usual
    update(folder, "tokenizer_config.json", tokenizer_class="BertTokenizer")
    assert answer(folder, text)["ids"] != usual


def test_the_fingerprint_follows_all_that_decides_a_vector(tmp_path):
    variants = [
        {},
        {"seed": 1},
        {"unigram": True},
        {"pooling": "cls"},
        {"normalises": False},
        {"prompts": {"query": "a"}},
        {"prompts": {"document": "a"}},
    ]
    folders = [tiny_encoders.write(tmp_path / str(n), **each) for n, each in enumerate(variants)]
    for name, members in [
        (LENGTH, {"max_seq_length": 31}),
        ("config.json", {"layer_norm_eps": 1e-6}),
        (PROMPTS, {"prompts": {"usual": "a"}, "default_prompt_name": "usual"}),
    ]:
        folders.append(tiny_encoders.write(tmp_path / name))
        update(folders[-1], name, **members)
    seen = [answer(folder)["fingerprint"] for folder in folders]
    seen.append(answer(folders[0], precision="int8")["fingerprint"])
    assert len(set(seen)) == len(seen)
    assert answer(tiny_encoders.write(tmp_path / "again"))["fingerprint"] == seen[0]
