import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "encoder"))
import tiny_encoders

FILES = [
    "config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "model.safetensors",
]
SIZES = {"layers": 1, "width": 4, "inner_width": 2, "most_tokens": 12}

# A small vocabulary leaves more of the changes to the settings and the weights.
tiny_encoders.CHARACTERS[:] = "ab"
tiny_encoders.WORDS[:] = []

for name, options in [
    ("bert", {"prompts": {"query": "a "}}),
    ("xlm-roberta", {"unigram": True, "pooling": "max", "normalises": False}),
    ("mpnet", {"pooling": "cls"}),
]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = tiny_encoders.write(temporary, name, **SIZES, **options)
        Path(name).write_bytes(b"\n--\n".join((folder / file).read_bytes() for file in FILES))
