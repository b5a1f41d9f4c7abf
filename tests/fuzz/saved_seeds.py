import shutil
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

SAVED = Path(__file__).parent.parent / "saved"


def text(content):
    return np.frombuffer(content.encode(), np.uint8)


def vary(kind, name, storage, **parts):
    """The checksum is left stale, as the target goes on whatever it says."""
    path = SAVED / "version-1" / f"{kind}.safetensors"
    tensors = load_file(path) | parts
    tensors["vectors"] = tensors["vectors"].astype(storage)
    save_file(tensors, f"{name}-{storage}", safe_open(path, "numpy").metadata())


for path in SAVED.glob("*/*.safetensors"):
    shutil.copy(path, f"{path.parent.name}-{path.name}")
NAMED = {"names": text("a\0\0é\0"), "python.ids": text('{"ids":["x",7,1.5],"next":3}')}
for storage in ["float32", "float16"]:
    for metric in ["cosine", "dot", "euclidean"]:
        vary("table", metric, storage, metric=text(f"{metric}\0"), **NAMED)
vary("roster", "roster", "float16")
ORIGIN = {"encoder": text("a/b\0int8\0query: \0\0"), "encoder_fingerprint": np.ones(1, np.uint64)}
for kind in ["table", "roster"]:
    vary(kind, f"encoded-{kind}", "float32", **ORIGIN)
